//! skills.sh, by its API and by its sitemap.

use serde_json::json;

use super::fixtures::{Repository, Site, configure, scanned, sync, web_source};
use crate::support::server::Response;
use crate::support::{Outcome, Workspace};

fn start(extra: &str) -> (Workspace, Site, Repository) {
    let (work, site) = (Workspace::new(), Site::start());
    configure(&work, &(web_source("sh", "skills.sh", &site.server) + extra));
    let repository = Repository::init(&work, "github/acme/tools");
    work.skill("github/acme/tools/skills/a", "Sort.").skill("github/acme/tools/skills/unlisted", "Sort.");
    (work, site, repository)
}

#[test]
fn each_listed_repository_and_site_is_mirrored_once_with_its_installs() {
    let ((work, site, repository), vendor) =
        (start("token_env = 'KEY'\nallow_private = true"), Site::start());
    let commit = repository.commit();
    let entry = vendor.skill("docs", "Sort.");
    vendor.index(std::slice::from_ref(&entry));
    let host = vendor.server.url("").replace("http://", "");
    site.leaderboard(&[&[("acme/tools", "a", 41)], &[], &[("Acme/tools", "gone", 3), (&host, "docs", 5)]]);
    let downloaded = || {
        let outcome = Outcome::of(work.command(&["sync", "--format", "json"]).env("KEY", "k"));
        outcome.exits(0).json()["sources"][0]["downloaded"].take()
    };
    assert_eq!([downloaded(), downloaded()], [2, 0]);
    let expected = json!([
        [format!("sh/{host}/docs"), 5, entry["digest"]],
        ["sh/acme/tools/skills/a", 41, commit],
        ["sh/acme/tools/skills/unlisted", null, commit],
    ]);
    assert_eq!(scanned(&work, "skill_id, installs, revision"), expected);
}

#[test]
fn without_a_token_the_sitemap_is_read() {
    let (work, site, repository) = start("");
    repository.commit();
    let index = format!(
        "<?xml version=\"1.0\"?><sitemapindex><sitemap><loc>{}</loc></sitemap><sitemap><loc>{}</loc></sitemap></sitemapindex>",
        site.server.url("/sitemap-owners.xml"),
        site.server.url("/sitemap-skills-1.xml"),
    );
    let pages = format!("<urlset><url><loc>\n{}</loc></url>", site.server.url("/acme/tools/a"));
    site.set("/sitemap.xml", Response::new(200, index));
    site.set("/sitemap-skills-1.xml", Response::new(200, format!("{pages}</urlset>")));
    assert_eq!(sync(&work, 0)["mirrored"], 1);

    let wrapped = pages.replace("<loc>\n", "<loc><![CDATA[").replace("</loc>", "]]></loc>");
    site.set("/sitemap-skills-1.xml", Response::new(200, format!("{wrapped}</urlset>")));
    assert_eq!(sync(&work, 0)["mirrored"], 1);

    site.set("/sitemap-skills-1.xml", Response::new(200, pages));
    work.run(&["sync"]).exits(3).says("not a whole sitemap");
}

#[test]
fn a_listing_cannot_name_a_local_repository_or_a_private_site() {
    let ((work, site, repository), private) = (start(""), Site::start());
    repository.commit();
    let secret = Repository::init(&work, "secret");
    work.skill("secret/hidden", "Sort.");
    secret.commit();
    let (path, host) = (secret.dir.display().to_string(), private.server.url("").replace("http://", ""));
    let homes = ["acme/tools", "../secret", "acme/../../secret", &path, &host, "acme/deleted"];
    site.leaderboard(&[&homes.map(|home| (home, "a", 1))]);
    assert_eq!(sync(&work, 3)["failed"], 5);
    assert_eq!(scanned(&work, "name"), json!([["a"], ["unlisted"]]));
    assert!(private.server.requests().is_empty());
}
