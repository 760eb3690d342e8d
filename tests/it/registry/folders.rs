//! Local folders as sources, and the list of sources itself.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::json;

use super::fixtures::{configure, scanned, sync};
use crate::support::{Outcome, UNDATED, Workspace};

const SOURCE: &str = "[[sources]]\nname = 'mine'\npath = 'mine'";

#[test]
fn the_mirror_scans_as_the_folder_does() {
    let work = Workspace::new();
    work.skill("mine/a", "See [notes](notes.md).")
        .skill("mine/a/inner", "Sort.")
        .skill("far/linked", "Sort.");
    work.write("mine/a/docs/notes.md", "Notes.");
    for (target, link) in
        [("docs/notes.md", "mine/a/notes.md"), ("../../far", "mine/a/out"), ("../far/linked", "mine/linked")]
    {
        symlink(target, work.path(link)).unwrap();
    }
    Outcome::of(Command::new("mkfifo").arg(work.path("mine/a/pipe"))).exits(0);
    configure(&work, SOURCE);
    sync(&work, 0);
    work.run(&["scan"]).exits(0);
    work.run(&["scan", "mine", "--store", "direct"]).exits(0);
    for table in ["skills", "files", "findings"] {
        let sql = format!("SELECT {UNDATED} FROM {table}");
        assert_eq!(work.query(&sql), work.query_store("direct", &sql));
    }
    assert_eq!(work.query("SELECT count(*) FROM skills"), json!([[3]]));
}

#[test]
fn an_edit_that_keeps_size_and_time_is_mirrored() {
    let work = Workspace::new();
    work.skill("mine/a", "Sort up.").skill("mine/b", "Sort up.");
    configure(&work, SOURCE);
    // A younger file is always copied, which would prove nothing.
    std::thread::sleep(std::time::Duration::from_millis(3100));
    sync(&work, 0);
    let path = work.path("mine/a/SKILL.md");
    let modified = path.metadata().unwrap().modified().unwrap();
    work.skill("mine/a", "Sort it.");
    File::open(&path).unwrap().set_modified(modified).unwrap();
    assert_eq!(sync(&work, 0)["downloaded"], 1);
    assert!(work.read("catalog-store/mirror/mine/tree/mine/a/SKILL.md").contains("Sort it."));
}

#[test]
fn a_folder_that_is_missing_or_empty_keeps_its_copy() {
    let work = Workspace::new();
    configure(
        work.skill("mine/a", "Sort."),
        &format!("[[sources]]\nname = 'mine'\npath = {:?}", work.path("mine")),
    );
    sync(&work, 0);
    fs::remove_dir_all(work.path("mine/a")).unwrap();
    work.run(&["sync"]).exits(3).says("mine is stale, and its last copy is kept");
    fs::remove_dir(work.path("mine")).unwrap();
    sync(&work, 3);
    assert_eq!(scanned(&work, "skill_id, stale, origin"), json!([["mine/a", true, null]]));
    let error = work.query("SELECT error FROM sources").to_string();
    assert!(!error.contains(work.path("").to_str().unwrap()), "{error}");
}

#[test]
fn a_damaged_mirror_is_fetched_again() {
    let work = Workspace::new();
    configure(work.skill("mine/a", "Sort."), SOURCE);
    sync(&work, 0);
    work.write("catalog-store/mirror/mine/state.json", "{")
        .skill("catalog-store/mirror/mine/tree/mine/stray", "Sort.");
    sync(&work, 0);
    assert_eq!(scanned(&work, "skill_id"), json!([["mine/a"]]));
}

#[test]
fn wrong_settings_are_named_before_anything_is_written() {
    let work = Workspace::new();
    for (sources, cause) in [
        ("", "there are no sources"),
        ("[[sources]]\nname = '../x'\npath = 'a'", "a name is a letter"),
        ("[[sources]]\nname = 'a'\npath = 'a'\n[[sources]]\nname = 'A'\npath = 'b'", "two sources"),
        ("[[sources]]\nname = 'a'\nkind = 'ftp'", "`ftp` is not one of folder, git, well-known"),
        ("[[sources]]\nname = 'a'", "give `path`, `url` or `kind`"),
        ("[[sources]]\nname = 'a'\npath = 'a'\nref = 'main'", "`ref` does not apply to a folder source"),
        ("[[sources]]\nname = 'a'\npath = 'a'\ntrust = 'blind'", "community, trusted"),
        ("[[sources]]\nname = 'a'\nurl = 'o/r'\nsubfolder = '../up'", "not inside the repository"),
        (
            "[[sources]]\nname = 'a'\nkind = 'well-known'\nurl = 'file:///index.json'",
            "not an http or https URL",
        ),
    ] {
        configure(&work, sources);
        work.run(&["sync"]).exits(2).says(cause);
    }
    configure(&work, SOURCE);
    work.run(&["sync", "other"]).exits(2).says("There are: mine");
    assert!(!work.path("catalog-store").exists());
}
