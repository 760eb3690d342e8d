//! ClawHub, replying as its handlers do.

use serde_json::json;

use super::fixtures::{Site, configure, scanned, sha256, sync, web_source, zip};
use crate::support::server::Response;
use crate::support::{Workspace, skill_md};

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
    work.run(&["sync"]).exits(3).says("hub/bad: failed: the download does not match its digest");
    assert_eq!(scanned(&work, "skill_id, revision, file_count"), json!([["hub/good", "c0ffee", 1]]));
    assert_eq!(hub.requests("/zipball").len(), 1);
}
