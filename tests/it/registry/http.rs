//! What every registry gets from the HTTP client: retries, limits, and the two guards.

use std::time::Duration;

use serde_json::json;

use super::fixtures::{INDEX, Site, configure, scanned, sync, web_source};
use crate::support::server::Response;
use crate::support::{Outcome, Workspace};

fn site_with_one_skill(extra: &str) -> (Workspace, Site) {
    let (work, site) = (Workspace::new(), Site::start());
    site.index(&[site.skill("one", "Sort.")]);
    configure(&work, &(web_source("site", "well-known", &site.server) + extra));
    (work, site)
}

#[test]
fn a_500_and_a_cut_reply_are_tried_again() {
    let (work, site) = site_with_one_skill("");
    site.first(INDEX, [Response::new(500, "oops"), site.usual(INDEX).cut()]);
    site.first("/files/one", [site.usual("/files/one").cut()]);
    assert_eq!(sync(&work, 0)["status"], "fresh");
    assert_eq!((site.requests(INDEX).len(), site.requests("/files/one").len()), (3, 2));
}

#[test]
fn retry_after_is_waited_out() {
    let (work, site) = site_with_one_skill("");
    site.first(INDEX, [Response::new(429, "Rate limit exceeded").header("Retry-After", "1")]);
    sync(&work, 0);
    let asked = site.requests(INDEX);
    assert!(asked[1].arrived - asked[0].arrived >= Duration::from_secs(1));
}

#[test]
fn a_wait_of_a_day_is_a_failure_and_not_a_hang() {
    let (work, site) = site_with_one_skill("");
    site.set(INDEX, Response::new(429, "").header("Retry-After", "86400"));
    work.run(&["sync"]).exits(3).says("HTTP 429").says("there is no copy of it yet");
    assert_eq!(site.requests(INDEX).len(), 1);
}

#[test]
fn a_source_that_fails_keeps_its_copy_and_is_stale() {
    let (work, site) = site_with_one_skill("");
    let synced_at = sync(&work, 0)["synced_at"].take();
    let empty = Response::json(&json!({"skills": []}));
    let cut = Response::new(200, "{\"skills\": [] }").cut();
    let in_circles = Response::new(302, "").header("Location", INDEX);
    for reply in [Response::new(500, ""), Response::new(200, "{\"skills\": ["), empty, cut, in_circles] {
        site.set(INDEX, reply);
        let source = sync(&work, 3);
        assert_eq!((&source["status"], &source["synced_at"]), (&json!("stale"), &synced_at), "{source}");
    }
    assert_eq!(scanned(&work, "skill_id, stale"), json!([["site/one", true]]));
    assert_eq!(work.query("SELECT source, status FROM sources"), json!([["site", "stale"]]));

    site.index(&[site.skill("one", "Sort.")]);
    sync(&work, 0);
    assert_eq!(scanned(&work, "stale"), json!([[false]]));
}

/// The index sends us to `other` once by a link, and once by a redirect.
fn point_at(site: &Site, other: &Site) {
    let (mut linked, redirected) = (other.skill("linked", "Sort."), other.skill("redirected", "Sort."));
    linked["url"] = other.server.url("/files/linked").into();
    site.set(
        "/files/redirected",
        Response::new(302, "").header("Location", &other.server.url("/files/redirected")),
    );
    site.index(&[site.skill("one", "Sort."), linked, redirected]);
}

#[test]
fn an_index_cannot_point_at_a_private_address() {
    let ((work, site), other) = (site_with_one_skill(""), Site::start());
    point_at(&site, &other);
    work.run(&["sync"]).exits(3).says("private address").says("allow_private");
    assert_eq!(scanned(&work, "skill_id"), json!([["site/one"]]));
    assert!(other.server.requests().is_empty());
}

#[test]
fn a_token_goes_only_to_its_own_host() {
    let ((work, site), other) =
        (site_with_one_skill("allow_private = true\ntoken_env = 'KEY'"), Site::start());
    point_at(&site, &other);
    let with_token = || Outcome::of(work.command(&["sync"]).env("KEY", "open-sesame"));
    with_token().exits(0);
    assert!(
        site.server
            .requests()
            .iter()
            .all(|asked| asked.header("authorization") == Some("Bearer open-sesame"))
    );
    let elsewhere = other.server.requests();
    assert_eq!(elsewhere.iter().map(|asked| asked.header("authorization")).collect::<Vec<_>>(), [None, None]);

    site.set(INDEX, Response::new(401, "open-sesame is wrong"));
    assert!(!with_token().exits(3).says("is wrong").stderr.contains("open-sesame"));
    work.run(&["sync"]).exits(2).says("token_env");
}

#[test]
fn an_index_cannot_point_at_a_local_file() {
    let (work, site) = site_with_one_skill("allow_private = true");
    let file = format!("file://{}", work.skill("local", "Sort.").path("local/SKILL.md").display());
    let (mut linked, redirected) = (site.skill("local", "Sort."), site.skill("moved", "Sort."));
    linked["url"] = file.as_str().into();
    site.set("/files/moved", Response::new(302, "").header("Location", &file)).index(&[linked, redirected]);
    let source = sync(&work, 3);
    assert_eq!((&source["mirrored"], &source["failed"]), (&json!(0), &json!(2)));
    assert!(source["error"].as_str().unwrap().contains("only http and https"), "{source}");
}

#[test]
fn a_reply_past_the_limit_is_refused_even_when_compressed() {
    let (work, site) = site_with_one_skill("");
    let large = "x".repeat(2 << 20);
    site.index(&[site.skill("plain", &large), site.skill("packed", &large)]);
    let packed = super::fixtures::tar_gz(&[("SKILL.md", &large)]);
    site.set("/files/packed", Response::new(200, packed).header("Content-Encoding", "gzip"));
    let said = work.run(&["sync"]).exits(3).stderr;
    for name in ["plain", "packed"] {
        assert!(said.contains(&format!("/files/{name}: the reply is larger than the limit")), "{said}");
    }
}

#[test]
fn a_dead_server_is_not_asked_for_every_skill() {
    let (work, site) = site_with_one_skill("");
    let mut skill = site.skill("down", "Sort.");
    site.set("/files/down", Response::new(503, ""));
    let named = |number| {
        skill["name"] = format!("s{number}").into();
        skill.clone()
    };
    site.index(&(0..300).map(named).collect::<Vec<_>>());
    assert_eq!(sync(&work, 3)["failed"], 300);
    assert!(site.requests("/files/down").len() < 100);
}
