use std::fs;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::json;

use super::{each, library, library_json, read_json, tree};
use crate::history::{PIPES, STEALS, prose};
use crate::support::{Outcome, Workspace, skill_md};

fn locked(w: &Workspace, name: &str) -> serde_json::Value {
    read_json(w, "lib/.hub/lock.json")["installed"][name].clone()
}

#[test]
fn trust_and_force_decide_by_verdict() {
    let w = Workspace::new();
    w.write("catalog.toml", "[[sources]]\nname = \"vendor\"\npath = \"vendor\"\ntrust = \"trusted\"\n");
    for (source, body, flag, code) in [
        ("stranger/a", "Sort.", "", 0),
        ("stranger/b", PIPES, "", 1),
        ("stranger/c", PIPES, " --force", 0),
        ("stranger/d", STEALS, " --force", 1),
        ("vendor/e", PIPES, "", 0),
        ("vendor/f", STEALS, " --force", 1),
    ] {
        library(w.skill(source, body), &format!("install {source}{flag}")).exits(code);
    }
    assert_eq!(each(&library_json(&w, "list")["skills"], "name"), ["a", "c", "e"]);
    assert_eq!(fs::read_dir(w.path("lib/.hub/quarantine")).unwrap().count(), 0);
    assert_eq!([&locked(&w, "c")["scan_verdict"], &locked(&w, "e")["trust_level"]], ["caution", "trusted"]);
    assert_eq!(w.read("lib/.hub/audit.log").matches(" BLOCKED ").count(), 3);
}

#[test]
fn what_was_not_checked_is_not_a_pass() {
    let w = Workspace::new();
    w.skill("src/demo", "Sort.").write("src/demo/data.zip", b"PK\x03\x04\x14\0\0\0\x08\0 cut short");
    library(&w, "install src/demo --force").exits(3).says("incomplete").says("data.zip");
    assert!(!w.path("lib/demo").exists());
}

#[test]
fn nothing_leaves_the_skill_or_the_library() {
    let w = Workspace::new();
    w.skill("src/demo", "Sort.").write("src/canary.txt", "CANARY");
    library(&w, "install src/demo --category ../out").exits(2);
    symlink("../canary.txt", w.path("src/demo/notes.md")).unwrap();
    library(&w, "install src/demo --force").exits(2).says("notes.md").says("outside");
    w.write("src/sly/SKILL.md", skill_md("../../escaped", "Sort."));
    library(&w, "install src/sly").exits(0);
    assert_eq!(each(&library_json(&w, "list")["skills"], "path"), ["sly"]);
}

#[test]
fn a_package_a_git_source_and_a_skill_id_install() {
    let w = Workspace::new();
    let mut package = zip::ZipWriter::new(fs::File::create(w.path("zipped.skill")).unwrap());
    package.start_file("SKILL.md", zip::write::SimpleFileOptions::default()).unwrap();
    package.write_all(skill_md("zipped", "Zip.").as_bytes()).unwrap();
    package.finish().unwrap();
    library(&w, "install zipped.skill --category docs").exits(0);
    assert_eq!(locked(&w, "zipped")["install_path"], "docs/zipped");

    w.skill("reg/group/stored", "Stored.").write("reg/group/stored/x.md", "X.").json(&["scan", "team=reg"]);
    library(&w, "install team/group/stored").exits(0);
    assert_eq!(tree(&w.path("lib/stored")), tree(&w.path("reg/group/stored")));
    assert_eq!(locked(&w, "stored")["digest"], w.query("SELECT digest FROM skills")[0][0]);
    library(&w, "install team/group/absent").exits(2).says("no skill");

    let git = |args: &[&str]| {
        let mut git = Command::new("git");
        git.args([
            "-c",
            "user.name=Test",
            "-c",
            "user.email=test@example.invalid",
            "-c",
            "commit.gpgsign=false",
        ]);
        Outcome::of(git.args(args).current_dir(w.path("repo"))).exits(0).stdout.trim().to_owned()
    };
    let commit = || {
        [&["init"][..], &["add", "."], &["commit", "-m", "Change"], &["rev-parse", "HEAD"]].map(git)[3]
            .clone()
    };
    w.skill("repo/one", "One.").skill("repo/two", "Two.");
    let (first, url) = (commit(), format!("file://{}", w.path("repo").display()));
    library(&w, &format!("install {url}")).exits(2).says("--skill");
    library(&w, &format!("install {url} --skill two")).exits(0);
    assert_eq!(locked(&w, "two")["revision"], first);
    w.skill("repo/two", "Two, better.");
    let second = commit();
    library(&w, "update").exits(0).says("1 updated, 2 unchanged");
    assert_eq!(locked(&w, "two")["revision"], second);
}

#[test]
fn a_copy_is_warned_of_and_a_name_in_use_is_refused() {
    let w = Workspace::new();
    w.skill("lib/mine", &prose("sorting")).skill("src/twin", &prose("sorting")).skill("src/mine", "Other.");
    library(&w, "install src/twin --dry-run").exits(0).says("allowed");
    assert!(!w.path("lib/twin").exists());
    library(&w, "install src/twin").exits(0).says("twin duplicates mine").says("copy");
    library(&w, "install src/mine --force").exits(2).says("already has");
    library(&w, "install src/mine --category other").exits(2).says("already has");
    assert_eq!(w.read("lib/mine/SKILL.md"), skill_md("mine", &prose("sorting")));
}

#[test]
fn update_shows_the_change_and_guards_it_again() {
    let w = Workspace::new();
    library(w.skill("src/demo", "Old step."), "install src/demo").exits(0);
    library(w.skill("src/demo", "New step."), "update demo").exits(0).says("-Old step.\n+New step.");
    library(w.skill("src/demo", STEALS), "update demo --force").exits(1).says("rug pull").says("SKILL.md:6");
    assert_eq!(w.read("lib/demo/SKILL.md"), skill_md("demo", "New step."));
    library(&w, "verify").exits(0);

    library(w.skill("src/demo", "Third step."), "pin demo").exits(0);
    library(&w, "update").exits(0).says("pinned");
    library(w.write("lib/demo/mine.md", "My edit."), "unpin demo").exits(0);
    library(&w, "update").exits(1).says("edited here");
    library(&w, "update --overwrite").exits(0).says("- mine.md");
    library(&w, "rollback demo").exits(0);
    assert_eq!(w.read("lib/demo/mine.md"), "My edit.");

    fs::remove_dir_all(w.path("src")).unwrap();
    library(&w, "update").exits(3).says("failed demo");
}

#[test]
fn verify_names_what_was_altered() {
    let w = Workspace::new();
    w.skill("src/a", "A.").write("src/a/x.md", "X.").skill("src/b", "B.").skill("src/c", "C.");
    library(&w, "install src --all").exits(0).says("3 installed");
    w.skill("lib/a", "Z.").write("lib/a/.hidden", "New.");
    fs::remove_file(w.path("lib/a/x.md")).unwrap();
    fs::remove_dir_all(w.path("lib/b")).unwrap();
    let skills = &library(&w, "verify --format json").exits(1).json()["skills"];
    assert_eq!(each(skills, "status"), ["altered", "missing", "intact"]);
    assert_eq!(
        skills[0]["files"],
        json!({ "added": [".hidden"], "removed": ["x.md"], "modified": ["SKILL.md"] })
    );
    library(&w, "rollback a").exits(0);
    library(&w, "rollback b").exits(0);
    library(&w, "verify").exits(0).says("3 of 3");
}

#[test]
fn hermess_own_lock_entries_are_verified_and_kept() {
    let w = Workspace::new();
    // printf 'SKILL.md\0Hi.\na-b\0B\na/x\0X\n' | sha256sum
    let theirs = json!({ "source": "clawhub", "content_hash": "sha256:c894fbb04fc54965", "install_path": "cat/theirs", "x": 1 });
    w.write("lib/cat/theirs/SKILL.md", "Hi.\n")
        .write("lib/cat/theirs/a-b", "B\n")
        .write("lib/cat/theirs/a/x", "X\n");
    w.write(
        "lib/.hub/lock.json",
        json!({ "version": 1, "installed": { "theirs": theirs }, "extra": true }).to_string(),
    );
    library(w.skill("src/demo", "Sort."), "install src/demo").exits(0);
    library(&w, "verify").exits(0).says("2 of 2");
    library(&w, "update").exits(0).says("skipped theirs");
    assert_eq!((locked(&w, "theirs"), &read_json(&w, "lib/.hub/lock.json")["extra"]), (theirs, &json!(true)));
    library(w.write("lib/cat/theirs/a/x", "Y\n"), "verify").exits(1).says("altered");

    w.write("lib/.hub/lock.json", "{\"installed\": {");
    library(w.skill("src/next", "Sort."), "install src/next").exits(3).says("lock.json is cut short");
    assert_eq!(w.read("lib/.hub/lock.json"), "{\"installed\": {");
}

#[test]
fn nothing_is_installed_inside_a_skill_however_its_file_is_spelled() {
    let w = Workspace::new();
    w.write("lib/outer/skill.md", crate::support::skill_md("outer", "Sort.")).skill("src/demo", "Sort.");
    library(&w, "install src/demo --category outer").exits(2).says("inside another skill");
}
