//! ClawHub, replying as its handlers do.

use serde_json::json;

use super::fixtures::{Site, configure, scanned, sha256, sync, web_source, zip};
use crate::support::server::Response;
use crate::support::{Outcome, Workspace, skill_md};

fn start() -> (Workspace, Site) {
    let (work, hub) = (Workspace::new(), Site::start());
    configure(&work, &web_source("hub", "clawhub", &hub.server));
    (work, hub)
}

#[test]
fn paging_goes_on_past_an_empty_page_and_only_new_versions_are_fetched() {
    let (work, hub) = start();
    hub.claw_pages(&[&[hub.claw("a", "1.0.0", "Sort.")], &[], &[hub.claw("b", "1.0.0", "Sort.")]]);
    sync(&work, 0);
    let mut popular = hub.claw("a", "1.0.0", "Sort.");
    popular["stats"]["installs"] = 900.into();
    hub.claw_pages(&[&[popular, hub.claw("b", "1.1.0", "Sort again.")]]);
    assert_eq!(sync(&work, 0)["downloaded"], 1);
    let skills = scanned(&work, "skill_id, revision, installs, file_count");
    assert_eq!(skills, json!([["hub/a", "1.0.0", 900, 1], ["hub/b", "1.1.0", 7, 1]]));
}

#[test]
fn a_listing_that_breaks_off_or_loops_removes_nothing() {
    let (work, hub) = start();
    hub.claw_pages(&[&[hub.claw("a", "1.0.0", "Sort.")], &[hub.claw("b", "1.0.0", "Sort.")]]);
    sync(&work, 0);
    for last_page in [Response::new(500, ""), Response::json(&json!({"items": [], "nextCursor": "c1"}))] {
        hub.set("/api/v1/skills?sort=createdAt&cursor=c1", last_page);
        let source = sync(&work, 3);
        assert_eq!((&source["status"], &source["mirrored"]), (&json!("stale"), &json!(2)));
    }
}

#[test]
fn a_deleted_skill_goes_and_one_awaiting_a_scan_stays() {
    let (work, hub) = start();
    let list =
        |version| hub.claw_pages(&[&["deleted", "pending"].map(|slug| hub.claw(slug, version, "Sort."))]);
    list("1.0.0");
    sync(&work, 0);
    list("2.0.0");
    hub.set("/api/v1/download?slug=deleted&version=2.0.0", Response::new(410, "Version not available"));
    hub.set("/api/v1/download?slug=pending&version=2.0.0", Response::new(423, "Pending a security scan"));
    let source = sync(&work, 0);
    assert_eq!((&source["status"], &source["withheld"]), (&json!("partial"), &json!(1)));
    assert_eq!(scanned(&work, "skill_id, revision, stale"), json!([["hub/pending", "1.0.0", true]]));
}

#[test]
fn a_shared_slug_is_mirrored_for_each_owner() {
    for times_listed in [1, 2] {
        let (work, hub) = start();
        hub.claw_pages(&[&vec![json!({"slug": "pdf", "updatedAt": 5, "latestVersion": null}); times_listed]]);
        let matches = ["ann", "bo"].map(|owner| json!({"ownerHandle": owner, "slug": "pdf"}));
        let choices = json!({"code": "AMBIGUOUS_SKILL_SLUG", "slug": "pdf", "matches": matches});
        hub.set("/api/v1/skills/pdf", Response::new(409, choices.to_string()));
        hub.set("/api/v1/download?slug=pdf", Response::new(409, "Ambiguous skill slug"));
        for (owner, version) in [("ann", "1.0.0"), ("bo", "3.0.0")] {
            let added = json!({ "version": version }).to_string();
            let archive = zip(&[("SKILL.md", &skill_md("pdf", owner)), ("_meta.json", &added)]);
            hub.set(&format!("/api/v1/download?slug=pdf&ownerHandle={owner}"), Response::new(200, archive));
        }
        assert_eq!([sync(&work, 0)["downloaded"].take(), sync(&work, 0)["downloaded"].take()], [2, 0]);
        hub.set("/api/v1/skills/pdf", Response::new(500, ""));
        sync(&work, 3);
        assert_eq!(
            scanned(&work, "skill_id, revision"),
            json!([["hub/@ann/pdf", "1.0.0"], ["hub/@bo/pdf", "3.0.0"]])
        );
    }
}

#[test]
fn a_skill_is_not_removed_when_a_second_owner_takes_its_slug_and_downloads_fail() {
    let (work, hub) = start();
    let item = hub.claw("pdf", "1.0.0", "Sort.");
    hub.claw_pages(&[std::slice::from_ref(&item)]);
    sync(&work, 0);
    hub.claw_pages(&[&[item, json!({"slug": "pdf", "updatedAt": 9})]]);
    let matches = ["ann", "bo"].map(|owner| json!({"ownerHandle": owner, "slug": "pdf"}));
    hub.set("/api/v1/skills/pdf", Response::new(409, json!({ "matches": matches }).to_string()));
    hub.set("/api/v1/download", Response::new(500, ""));
    sync(&work, 3);
    assert_eq!(scanned(&work, "skill_id, stale"), json!([["hub/pdf", true]]));
}

#[test]
fn a_skill_kept_on_github_is_cut_from_one_archive_and_checked() {
    let (work, hub) = start();
    let (good, bad) = (skill_md("good", "Sort."), skill_md("bad", "Sort."));
    let archive =
        zip(&[("o-r-1/s/good/SKILL.md", &good), ("o-r-1/s/bad/SKILL.md", &bad), ("o-r-1/README.md", "")]);
    hub.set("/zipball", Response::new(200, archive));
    let hash = sha256(format!("SKILL.md\0{}\0{}", good.len(), sha256(good.as_bytes())).as_bytes());
    let item = |slug: &str| {
        let pointer = json!({
            "sourceRef": "public-github", "repo": "o/r", "commit": "c0ffee", "path": format!("s/{slug}"),
            "contentHash": hash, "archiveUrl": hub.server.url("/zipball"),
        });
        hub.set(&format!("/api/v1/download?slug={slug}"), Response::json(&pointer));
        json!({"slug": slug, "updatedAt": 1, "latestVersion": null})
    };
    hub.claw_pages(&[&[item("good"), item("bad")]]);
    let reset = (jiff::Timestamp::now().as_second() + 2).to_string();
    let limited =
        Response::new(403, "").header("x-ratelimit-remaining", "0").header("x-ratelimit-reset", &reset);
    hub.first("/zipball", [limited]);
    work.run(&["sync"]).exits(3).says("hub/bad: failed: the download does not match its digest");
    assert_eq!(scanned(&work, "skill_id, revision, file_count"), json!([["hub/good", "c0ffee", 1]]));
    assert_eq!(hub.requests("/zipball").len(), 2, "once refused, and once for both skills");
    assert!(jiff::Timestamp::now().as_second() >= reset.parse().unwrap());
}

#[test]
fn a_legacy_skills_md_is_the_skill_md_unless_there_is_one() {
    let (work, hub) = start();
    hub.claw_pages(&[&["both", "old"].map(|slug| hub.claw(slug, "1", "Sort."))]);
    let both = zip(&[("SKILL.md", &skill_md("both", "Sort.")), ("skills.md", "A list.")]);
    hub.set("/api/v1/download?slug=both&version=1", Response::new(200, both));
    let old = zip(&[("Skills.md", &skill_md("old", "Sort."))]);
    hub.set("/api/v1/download?slug=old&version=1", Response::new(200, old));
    sync(&work, 0);
    assert_eq!(scanned(&work, "name, valid, file_count"), json!([["both", true, 2], ["old", true, 1]]));
}

/// A page of the export. `s0` has lost a file to the registry's limits, and `s1` has a newer version.
fn export(slugs: &[String], next: &str) -> Response {
    let listed = |slug| {
        let version = if slug == "s1" { "2" } else { "1" };
        json!({"publisher": "ann", "slug": slug, "version": version, "fileCount": 1})
    };
    let mut files = vec![
        ("_manifest.json".to_owned(), json!(slugs.iter().map(listed).collect::<Vec<_>>()).to_string()),
        ("_errors.json".to_owned(), json!([{"slug": "s0", "error": "byte cap exceeded"}]).to_string()),
    ];
    for slug in slugs {
        files.push((format!("ann/{slug}/SKILL.md"), skill_md(slug, "Sort.")));
        files.push((format!("ann/{slug}/_export_skill_meta.json"), "{}".into()));
    }
    let files: Vec<_> = files.iter().map(|(name, text)| (&**name, &**text)).collect();
    let has_more = (!next.is_empty()).to_string();
    Response::new(200, zip(&files)).header("X-Next-Cursor", next).header("X-Has-More", &has_more)
}

#[test]
fn with_a_token_the_export_gives_what_the_downloads_would() {
    let hub = Site::start();
    let slugs: Vec<String> = (0..24).map(|number| format!("s{number}")).collect();
    hub.claw_pages(&[&slugs.iter().map(|slug| hub.claw(slug, "1", "Sort.")).collect::<Vec<_>>()]);
    let mirrored = || {
        let work = Workspace::new();
        configure(&work, &(web_source("hub", "clawhub", &hub.server) + "token_env = 'KEY'"));
        let before = hub.requests("/api/v1/download").len();
        Outcome::of(work.command(&["sync"]).env("KEY", "k")).exits(0);
        (hub.requests("/api/v1/download").len() - before, scanned(&work, "skill_id, digest, revision"))
    };
    let (downloads, singly) = mirrored();
    assert_eq!(downloads, 24, "an export that fails costs only time");
    let route = "/api/v1/skills/export?startDate=1&endDate=1";
    hub.set(route, export(&slugs[..12], "c1")).set(&format!("{route}&cursor=c1"), export(&slugs[12..], ""));
    assert_eq!(mirrored(), (2, singly));
}
