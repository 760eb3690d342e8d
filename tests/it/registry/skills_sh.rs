//! skills.sh, by its API and by its sitemap.

use serde_json::json;

use super::fixtures::{Repository, Site, THEFT, configure, scanned, sync, web_source};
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
    assert_eq!(sync(&work, 3)["failed"], 4);
    assert_eq!(scanned(&work, "name"), json!([["a"], ["unlisted"]]));
    assert!(private.server.requests().is_empty());
}

fn map(site: &Site, homes: &[&str]) {
    let index =
        format!("<sitemapindex><loc>{}</loc></sitemapindex>", site.server.url("/sitemap-skills-1.xml"));
    let page = |home| format!("<url><loc>{}</loc></url>", site.server.url(&format!("/{home}/a")));
    let pages: String = homes.iter().map(page).collect();
    site.set("/sitemap.xml", Response::new(200, index));
    site.set("/sitemap-skills-1.xml", Response::new(200, format!("<urlset>{pages}</urlset>")));
}

fn second_repository(work: &Workspace) -> Repository {
    let repository = Repository::init(work, "github/acme/small");
    work.skill("github/acme/small/b", "Sort.");
    repository.commit();
    repository
}

#[test]
fn a_token_adds_to_the_sitemap_and_may_expire() {
    let (work, site, repository) = start("token_env = 'KEY'");
    repository.commit();
    second_repository(&work);
    map(&site, &["acme/small"]);
    site.leaderboard(&[&[("acme/tools", "a", 41)]]);
    let sync = || Outcome::of(work.command(&["sync"]).env("KEY", "k"));
    sync().exits(0);
    assert_eq!(scanned(&work, "name, installs"), json!([["b", null], ["a", 41], ["unlisted", null]]));

    let ranking = "/api/v1/skills?view=all-time&page=0";
    site.set(ranking, Response::new(401, "expired"));
    sync().exits(0).says("token was refused");
    assert_eq!(scanned(&work, "name, stale"), json!([["b", false], ["a", false], ["unlisted", false]]));
    assert!(site.requests("/sitemap.xml").iter().all(|request| request.header("authorization").is_none()));
    site.set(ranking, Response::new(500, ""));
    sync().exits(3).says("leaderboard: failed").says("partial");
}

#[test]
fn a_repository_that_drops_off_the_list_is_watched_until_it_is_deleted() {
    let (work, site, repository) = start("");
    repository.commit();
    let small = second_repository(&work);
    map(&site, &["acme/tools", "acme/small", "acme/deleted"]);
    assert_eq!(sync(&work, 0)["mirrored"], 2);

    map(&site, &["acme/tools"]);
    work.skill("github/acme/small/b", THEFT);
    small.commit();
    assert_eq!(sync(&work, 0)["removed"], 0);
    assert_eq!(scanned(&work, "verdict")[0], json!(["dangerous"]));

    std::fs::rename(work.path("github"), work.path("closed")).unwrap();
    assert_eq!(sync(&work, 3)["removed"], 0, "a host that has nothing at all is closed to us");
    std::fs::rename(work.path("closed"), work.path("github")).unwrap();
    std::fs::remove_dir_all(&small.dir).unwrap();
    assert_eq!(sync(&work, 0)["removed"], 1);
}

#[test]
fn a_site_that_drops_off_the_list_stays_while_it_answers() {
    let ((work, site, repository), vendor) = (start("allow_private = true"), Site::start());
    repository.commit();
    vendor.index(&[vendor.skill("docs", "Sort.")]);
    map(&site, &["acme/tools", &vendor.server.url("").replace("http://", "site/")]);
    sync(&work, 0);
    map(&site, &["acme/tools"]);
    assert_eq!(sync(&work, 0)["mirrored"], 2);
    vendor.set(super::fixtures::INDEX, Response::new(404, ""));
    assert_eq!([sync(&work, 3)["removed"].take(), sync(&work, 0)["removed"].take()], [0, 1]);
}
