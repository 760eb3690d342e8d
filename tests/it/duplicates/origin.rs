//! Owners, dates and licences, and the skill that they make canonical.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::{SORTS, THEFT, TRANSCRIBES, body, skill, skill_md};
use crate::registry::fixtures::{Repository, Site, configure, git_host, web_source};
use crate::support::Workspace;
use crate::support::server::Server;

const MIT: &str = "MIT License\n\nPermission is hereby granted, free of charge, to any person obtaining a copy of this \
    software. The above copyright notice and this permission notice shall be included in all copies.";
const DATES: &str = "SELECT skill_id, owner, strftime(first_seen::TIMESTAMP, '%Y-%m-%d'), \
    strftime(updated_at::TIMESTAMP, '%Y-%m-%d') FROM skills ORDER BY 1";

fn sorter(lines: usize) -> String {
    skill_md("sorter", SORTS, &body("sorting", lines))
}

fn dated(work: &Workspace, name: &str, day: &str, text: &str) -> Repository {
    let repository = Repository::init(work, name);
    work.write(&format!("{name}/sorter/SKILL.md"), text);
    repository.commit_on(day);
    repository
}

#[track_caller]
fn kept(work: &Workspace, args: &[&str]) -> Value {
    work.json(&[&["dedupe", "--no-semantic"], args].concat());
    work.query("SELECT skill_id, canonical_reason FROM clusters WHERE canonical")[0].take()
}

#[test]
fn the_older_skill_wins_and_a_forged_date_loses() {
    let work = Workspace::new();
    dated(&work, "maker", "2024-03-01", &sorter(40));
    dated(&work, "fan", "2025-01-01", &sorter(42));
    assert_eq!(kept(&work, &["maker", "fan"]), json!(["maker/sorter", "first_seen"]));
    dated(&work, "forger", "2019-01-01", &sorter(43));
    for _ in 0..3 {
        assert_eq!(
            kept(&work, &["maker", "fan", "forger", "--keep", "1"]),
            json!(["maker/sorter", "first_seen"])
        );
    }
}

#[test]
fn trust_beats_age_but_a_dangerous_skill_never_wins() {
    let work = Workspace::new();
    dated(&work, "early", "2024-03-01", &sorter(42));
    dated(&work, "vendor", "2025-01-01", &sorter(40));
    configure(&work, "[[sources]]\nname = 'vendor'\npath = 'vendor'\ntrust = 'trusted'");
    assert_eq!(kept(&work, &["early", "vendor"]), json!(["vendor/sorter", "trusted_source"]));
    work.write("vendor/sorter/SKILL.md", sorter(40) + THEFT);
    assert_eq!(kept(&work, &["early", "vendor"]), json!(["early/sorter", "safer"]));
}

#[test]
fn the_reason_says_when_nothing_decided_and_a_lost_licence_is_marked() {
    let work = Workspace::new();
    work.write("hub/a/sorter/SKILL.md", sorter(40)).write("hub/b/sorter/SKILL.md", sorter(40));
    assert_eq!(kept(&work, &["hub"]), json!(["hub/a/sorter", "none"]));
    work.write("hub/c/sorter/SKILL.md", sorter(40).replace("license: MIT\n", ""));
    work.write("hub/d/sorter/SKILL.md", sorter(40).replace("MIT", "Apache-2.0"));
    assert_eq!(work.json(&["dedupe", "hub", "--no-semantic"])["license_dropped"], 2);
    let dropped = work.query("SELECT skill_id FROM clusters WHERE license_dropped");
    assert_eq!(dropped, json!([["hub/c/sorter"], ["hub/d/sorter"]]));
    work.run(&["show", "hub/c/sorter"]).exits(0).says("licence dropped").says("decided by: none");
}

#[test]
fn a_sighting_outlasts_moves_absence_and_pruning_but_passes_to_no_other_skill() {
    let work = Workspace::new();
    let seen = |folder: &str| {
        work.json(&["scan", "hub", "--keep", "1"]);
        let sql =
            format!("SELECT epoch_us(first_seen), epoch_us(updated_at) FROM skills WHERE path = '{folder}'");
        work.query(&sql)[0].clone()
    };
    skill(&work, "a/sorter", SORTS, "Sort.");
    skill(&work, "scribe", TRANSCRIBES, "Listen.");
    let first = seen("a/sorter");
    fs::rename(work.path("hub/a"), work.path("away")).unwrap();
    assert_eq!([seen("a/sorter"), seen("a/sorter")], [Value::Null, Value::Null]);
    fs::rename(work.path("away"), work.path("hub/b")).unwrap();
    assert_eq!(seen("b/sorter"), first);

    skill(&work, "c/sorter", SORTS, "Sort.");
    assert_ne!(seen("c/sorter")[0], first[0]);
    skill(&work, "b/sorter", SORTS, "Sort well.");
    let edited = seen("b/sorter");
    assert!(edited[0] == first[0] && edited[1].as_i64() > first[1].as_i64(), "{edited}");
    work.write("hub/scribe/SKILL.md", sorter(3));
    assert_ne!(seen("scribe")[0], first[0]);

    work.write("catalog-store/sightings", "damaged");
    work.run(&["scan", "hub"]).exits(0).says("`sightings` is damaged");
    assert_eq!(seen("b/sorter"), edited);
}

/// A skill that is written, moved and edited, and a later one, under a licence at the root.
fn repository_with_a_past(work: &Workspace, folder: &str) -> Repository {
    let repository = dated(work, folder, "2023-05-01", &sorter(4).replace("license: MIT\n", ""));
    fs::create_dir(repository.dir.join("skills")).unwrap();
    repository.git(&["mv", "sorter", "skills/sorter"]);
    work.write(&format!("{folder}/LICENSE"), MIT).skill(&format!("{folder}/skills/later"), "Wait.");
    repository.commit_on("2024-02-01");
    work.write(&format!("{folder}/skills/sorter/notes.md"), "More.");
    repository.commit_on("2024-07-01");
    repository
}

fn its_dates(owner: &str) -> Value {
    json!([["s/later", owner, "2024-02-01", "2024-02-01"], ["s/sorter", owner, "2023-05-01", "2024-07-01"]])
}

#[test]
fn a_checkout_gives_owner_dates_and_licence_and_runs_nothing_that_it_names() {
    let work = Workspace::new();
    let repository = repository_with_a_past(&work, "clone");
    repository.git(&["remote", "add", "origin", "git@git.example.invalid:Ann/skills.git"]);
    work.write("mark", format!("#!/bin/sh\ntouch {}\n", work.path("ran").display()));
    fs::set_permissions(work.path("mark"), PermissionsExt::from_mode(0o755)).unwrap();
    for key in ["core.fsmonitor", "core.pager", "diff.external", "gpg.program"] {
        repository.git(&["config", key, work.path("mark").to_str().unwrap()]);
    }
    repository.git(&["config", "log.showSignature", "true"]);
    work.json(&["scan", "s=clone/skills"]);
    assert_eq!(work.query(DATES), its_dates("git.example.invalid/ann"));
    assert!(!work.path("ran").exists());
    assert_eq!(work.query("SELECT DISTINCT license FROM skills"), json!([["MIT"]]));
    assert_eq!(work.query("SELECT count(*) FROM findings WHERE rule = 'license/missing'"), json!([[0]]));
    assert_eq!(work.json(&["validate", "clone/skills/sorter"])["skills"][0]["license"], "MIT");
}

#[test]
fn a_folder_of_a_long_history_is_dated_too() {
    let work = Workspace::new();
    let repository = dated(&work, "large", "2023-05-01", &sorter(4));
    let commit = "commit refs/heads/main\ncommitter t <t@example.invalid> 1700000000 +0000\ndata 0\n";
    work.write("commits", format!("{commit}from refs/heads/main^0\n{}", commit.repeat(5000)));
    let mut import = std::process::Command::new("git");
    import.args(["fast-import", "--quiet"]).current_dir(&repository.dir);
    crate::support::Outcome::of(import.stdin(fs::File::open(work.path("commits")).unwrap())).exits(0);
    work.write("large/sorter/notes.md", "More.");
    repository.commit_on("2024-07-01");
    work.json(&["scan", "large/sorter"]);
    assert_eq!(work.query(DATES), json!([["sorter", null, "2023-05-01", "2024-07-01"]]));
}

#[test]
fn a_shallow_clone_and_an_uncommitted_skill_are_dated_by_our_own_sighting() {
    let work = Workspace::new();
    let repository = repository_with_a_past(&work, "whole");
    repository.git(&[
        "clone",
        "--quiet",
        "--depth=1",
        &format!("file://{}", repository.dir.display()),
        "../shallow",
    ]);
    work.skill("whole/draft", "Draft.").json(&["scan", "shallow", "whole"]);
    let undated = work.query("SELECT skill_id FROM skills WHERE first_seen = first_scanned ORDER BY 1");
    assert_eq!(undated, json!([["shallow/skills/later"], ["shallow/skills/sorter"], ["whole/draft"]]));
}

#[test]
fn a_remote_history_is_fetched_without_files_and_once() {
    let work = Workspace::new();
    let repository = repository_with_a_past(&work, "github/ann/r");
    repository.git(&["config", "uploadpack.allowFilter", "true"]);
    let host = Server::start(git_host(work.path("github")));
    configure(
        &work,
        &format!("[[sources]]\nname = 's'\nurl = '{}'\nsubfolder = 'skills'", host.url("/ann/r")),
    );
    let night = || {
        let before = host.requests().len();
        work.run(&["nightly", "--skip", "dedupe,report"]).exits(0);
        host.requests().len() - before
    };
    let first = night();
    assert_eq!(work.query(DATES), its_dates("127.0.0.1/ann"));
    assert_eq!(work.query("SELECT DISTINCT license FROM skills"), json!([["MIT"]]));
    let dir =
        fs::read_dir(work.path("catalog-store/mirror/s/history")).unwrap().next().unwrap().unwrap().path();
    let objects = Repository { dir }.git(&["cat-file", "--batch-all-objects", "--batch-check"]);
    assert!(objects.contains("commit") && !objects.contains("blob"), "{objects}");
    assert!(night() < first);

    repository.git(&["rm", "--quiet", "LICENSE"]);
    work.skill("github/ann/r/skills/later", "Wait longer.");
    repository.commit_on("2025-01-01");
    night();
    assert_eq!(work.query(DATES)[0], json!(["s/later", "127.0.0.1/ann", "2024-02-01", "2025-01-01"]));
    assert_eq!(work.query("SELECT license FROM skills WHERE name = 'sorter'"), json!([[null]]));

    work.json(&["scan", &format!("s={}", host.url("/ann/r#main:skills")), "--store", "once"]);
    assert_eq!(work.query_store("once", DATES), work.query(DATES));
}

#[test]
fn a_registry_gives_its_own_dates_and_owner() {
    let (work, hub) = (Workspace::new(), Site::start());
    configure(&work, &web_source("hub", "clawhub", &hub.server));
    let mut listed = hub.claw("a", "1.0.0", "Sort.");
    (listed["createdAt"], listed["updatedAt"]) = (json!(1_700_000_000_000_i64), json!(1_710_000_000_000_i64));
    hub.claw_pages(&[&[listed]]);
    for _ in 0..2 {
        work.run(&["nightly", "--skip", "dedupe,report"]).exits(0);
        assert_eq!(work.query(DATES), json!([["hub/a", "127.0.0.1/u1", "2023-11-14", "2024-03-09"]]));
    }
}

#[test]
fn dedupe_takes_the_flags_of_scan() {
    let work = Workspace::new();
    let flags = |command| {
        let help = work.run(&[command, "-h"]).exits(0).stdout;
        help.split_whitespace()
            .filter(|word| word.starts_with("--"))
            .map(|flag| flag.trim_end_matches([',', ')']).to_owned())
            .collect::<Vec<_>>()
    };
    let taken = flags("dedupe");
    assert_eq!(flags("scan").into_iter().find(|flag| !taken.contains(flag)), None);

    work.write("hub/a/sorter/SKILL.md", sorter(40)).write("hub/b/sorter/SKILL.md", sorter(40));
    work.write("hub/b/sorter/notes.txt", THEFT);
    let summary =
        work.json(&["dedupe", "hub", "--no-semantic", "--exclude", "notes.txt", "--fail-on", "tampered"]);
    assert_eq!(summary["identical"], 1);
    work.run(&["dedupe", "--exclude", "notes.txt"]).exits(2).says("give a PATH");
}
