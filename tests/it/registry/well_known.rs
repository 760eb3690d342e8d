//! Both versions of the `/.well-known/` index.

use std::sync::Mutex;
use std::sync::mpsc;

use serde_json::json;

use super::fixtures::{
    INDEX, SCHEMA, Site, THEFT, configure, scanned, sha256, sync, tar_gz, web_source, zip,
};
use crate::support::server::{Response, Server};
use crate::support::{Workspace, skill_md};

fn start() -> (Workspace, Site) {
    let (work, site) = (Workspace::new(), Site::start());
    configure(&work, &web_source("site", "well-known", &site.server));
    (work, site)
}

#[test]
fn each_type_is_mirrored_once_with_its_origin() {
    let (work, site) = start();
    let tarred =
        tar_gz(&[("SKILL.md", &skill_md("tarred", "Sort.")), ("a/b.md", "B"), ("a/c.md", "-> b.md")]);
    let mut plain = site.skill("plain", "Sort.");
    plain["url"] = "../../files/plain".into();
    site.index(&[
        plain.clone(),
        site.artifact("tarred", "archive", tarred),
        site.artifact("zipped", "archive", zip(&[("SKILL.md", &skill_md("zipped", "Sort."))])),
        json!({"name": "later", "type": "container"}),
    ]);
    work.run(&["sync"]).exits(0).says("the type `container` is unknown");
    assert_eq!(
        scanned(&work, "skill_id, file_count"),
        json!([["site/plain", 1], ["site/tarred", 3], ["site/zipped", 1]])
    );
    let origin = work.query("SELECT origin, revision FROM skills WHERE name = 'plain'");
    assert_eq!(origin, json!([[site.server.url("/files/plain"), plain["digest"]]]));

    let before = site.server.requests().len();
    assert_eq!(sync(&work, 0)["downloaded"], 0);
    let second_night = &site.server.requests()[before..];
    assert!(matches!(second_night, [index] if index.header("if-none-match").is_some()), "{second_night:?}");
}

#[test]
fn the_older_index_is_read_file_by_file() {
    let (work, site) = start();
    let skills = json!([{"name": "old", "description": "Sorts.", "files": ["SKILL.md", "notes/a b.md"]}]);
    let serve = |path: &str, text: &str| {
        site.set(&format!("/.well-known/skills/{path}"), Response::new(200, text).tagged());
    };
    serve("index.json", &json!({ "skills": skills }).to_string());
    serve("old/SKILL.md", &skill_md("old", "Sort."));
    serve("old/notes/a%20b.md", "Notes.");
    assert_eq!([sync(&work, 0)["downloaded"].take(), sync(&work, 0)["downloaded"].take()], [1, 0]);
    assert!(site.requests("/.well-known/skills/old/SKILL.md")[1].header("if-none-match").is_some());

    // The index stays the same while a file changes.
    serve("old/notes/a%20b.md", THEFT);
    assert_eq!(sync(&work, 0)["downloaded"], 1);
    assert_eq!(scanned(&work, "name, file_count, verdict"), json!([["old", 2, "dangerous"]]));

    serve("index.json", &json!({"skills": [{"name": "old", "files": ["SKILL.md", "../../x"]}]}).to_string());
    work.run(&["sync"]).exits(3).says("leaves the skill's folder");
}

#[test]
fn an_unknown_schema_stops_the_source() {
    let (work, site) = start();
    site.set(INDEX, Response::json(&json!({"$schema": "urn:next", "skills": [site.skill("one", "Sort.")]})));
    work.run(&["sync"]).exits(3).says("unknown schema");
    assert!(site.requests("/files/one").is_empty());
}

#[test]
fn a_bad_digest_keeps_the_last_copy() {
    let (work, site) = start();
    site.index(&[site.skill("good", "Sort."), site.skill("swapped", "Sort.")]);
    sync(&work, 0);
    site.index(&[site.skill("good", "Sort."), site.skill("swapped", "Sort twice.")]);
    site.set("/files/swapped", Response::new(200, skill_md("swapped", THEFT)));
    work.run(&["sync"])
        .exits(3)
        .says("site/swapped: failed: the download does not match its digest")
        .says("partial");
    assert_eq!(
        scanned(&work, "name, verdict, stale"),
        json!([["good", "safe", false], ["swapped", "safe", true]])
    );
}

#[test]
fn a_hostile_archive_writes_nothing() {
    let (work, site) = start();
    let (skill, outside) = (skill_md("x", "Sort."), work.path("escaped").display().to_string());
    let link_out = format!("-> {}", work.path("home").display());
    let archives = [
        zip(&[("SKILL.md", &skill), ("../../../escaped", "x")]),
        tar_gz(&[("SKILL.md", &skill), (&outside, "x")]),
        tar_gz(&[("SKILL.md", &skill), ("out", &link_out)]),
        tar_gz(&[("SKILL.md", &skill), ("out", &link_out), ("out/escaped", "x")]),
        tar_gz(&[("SKILL.md", &skill), ("a/up", "-> .."), ("out", "-> a/up/..")]),
        tar_gz(&[("SKILL.md", &skill), ("SKILL.md", THEFT)]),
        tar_gz(&[("SKILL.md", &skill), ("bomb", &"\0".repeat(2 << 20))]),
        zip(&[("SKILL.md", &skill), (".git/config", "x")]),
        zip(&[("README.md", "No skill.")]),
        b"not an archive".to_vec(),
    ];
    let archives = archives.into_iter().enumerate();
    let mut skills: Vec<_> =
        archives.map(|(n, bytes)| site.artifact(&format!("bad{n}"), "archive", bytes)).collect();
    skills.extend([site.skill("../../../../escaped", "Sort."), json!(7), site.skill("good", "Sort.")]);
    site.index(&skills);
    assert_eq!(sync(&work, 3)["failed"], skills.len() - 1);
    assert_eq!(scanned(&work, "skill_id"), json!([["site/good"]]));
    assert!(!work.path("escaped").exists() && !work.path("home/escaped").exists());
}

#[test]
fn a_killed_sync_resumes() {
    let (reached, third_is_asked_for) = mpsc::channel();
    let (release, released) = mpsc::channel::<()>();
    let released = Mutex::new(released);
    let server = Server::start(move |request| {
        let entry = |name: &str| {
            let digest = format!("sha256:{}", sha256(skill_md(name, "Sort.").as_bytes()));
            json!({"name": name, "type": "skill-md", "url": format!("/{name}"), "digest": digest})
        };
        if request.path == "/c" {
            reached.send(()).unwrap();
            let _ = released.lock().unwrap().recv();
        }
        match request.path.as_str() {
            INDEX => Response::json(&json!({"$schema": SCHEMA, "skills": (["a", "b", "c"].map(entry))})),
            path => Response::new(200, skill_md(&path[1..], "Sort.")),
        }
    });
    let work = Workspace::new();
    work.write("catalog.toml", web_source("site", "well-known", &server) + "[sync]\nconnections = 1");
    let mut first = work.command(&["sync"]).spawn().unwrap();
    third_is_asked_for.recv_timeout(std::time::Duration::from_secs(120)).unwrap();
    first.kill().unwrap();
    first.wait().unwrap();
    drop(release);

    let source = sync(&work, 0);
    assert_eq!((&source["mirrored"], &source["downloaded"]), (&json!(3), &json!(1)));
}

#[test]
fn an_index_of_countless_tiny_values_is_refused_unparsed() {
    let (work, site) = start();
    site.set(INDEX, Response::new(200, format!("{{\"skills\": [{}0]}}", "0,".repeat(4_000_000))));
    work.run(&["sync"]).exits(3).says("more values than the limit");
}

#[test]
fn the_index_is_looked_for_after_a_403_and_at_the_root() {
    let (work, site) = (Workspace::new(), Site::start());
    configure(
        &work,
        &format!("[[sources]]\nname = 'site'\nkind = 'well-known'\nurl = '{}'", site.server.url("/docs")),
    );
    let own = format!("/docs{INDEX}");
    site.set(&own, Response::new(403, "")).index(&[site.skill("root", "Sort.")]);
    assert_eq!(sync(&work, 0)["mirrored"], 1);
    let index = json!({"$schema": SCHEMA, "skills": [site.skill("a", "Sort."), site.skill("b", "Sort.")]});
    site.set("/docs/.well-known/skills/index.json", Response::json(&index));
    assert_eq!(sync(&work, 0)["mirrored"], 2);
    site.set(&own, Response::new(500, ""));
    assert_eq!(sync(&work, 3)["mirrored"], 2, "an outage is no reason to take another index");
}
