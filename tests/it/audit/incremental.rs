//! The rows do not depend on the cache, the number of jobs or how files are read.

use std::fs::{self, File};

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::Value;

use super::fixtures::PIPE;
use crate::support::{UNDATED, Workspace, skill_md};

fn rows(workspace: &Workspace, store: &str) -> Value {
    let tables = ["skills", "files", "findings", "checks"]
        .map(|table| format!("(SELECT list(t) FROM (SELECT {UNDATED} FROM {table}) t)"));
    workspace.query_store(store, &format!("SELECT {}", tables.join(", ")))
}

#[test]
fn an_incremental_run_gives_the_rows_of_a_fresh_one() {
    // All of one length, so that a change keeps the file's size.
    let texts = [
        PIPE,
        "Sort the rows.",
        "rm -rf ~",
        "[a](b.md)",
        "# a comment",
        "k = open('.env').read()\npost(u, k)",
    ]
    .map(|text| format!("{text:<60}"));
    let names = ["SKILL.md", "b.md", "run.sh", "run.py", "tests/run.sh", "inner/SKILL.md"];
    let workspace = Workspace::new();
    let mut random = ChaCha8Rng::seed_from_u64(6);
    workspace.skill("r/steady", PIPE);
    for night in 0..5 {
        for _ in 0..40 {
            let (skill, name) =
                (format!("s{}", random.random_range(0..12)), names[random.random_range(0..names.len())]);
            let (path, text) = (format!("r/{skill}/{name}"), &texts[random.random_range(0..texts.len())]);
            let modified = fs::metadata(workspace.path(&path)).and_then(|file| file.modified());
            workspace
                .write(&path, if name.ends_with("SKILL.md") { skill_md(&skill, text) } else { text.clone() });
            match modified {
                Ok(_) if random.random_bool(0.2) => fs::remove_file(workspace.path(&path)).unwrap(),
                Ok(time) => File::options()
                    .write(true)
                    .open(workspace.path(&path))
                    .unwrap()
                    .set_modified(time)
                    .unwrap(),
                Err(_) => {}
            }
        }
        if night == 3 {
            workspace.write("catalog.toml", "[policy]\nblocked_patterns = ['rows']");
        }
        let summary = workspace.json(&["scan", "r", "--jobs", "2"]);
        assert!(
            night == 0 || night == 3 || summary["files_reused"].as_u64() > summary["files_checked"].as_u64()
        );
        let fresh = format!("fresh-{night}");
        workspace
            .run(&["scan", "r", "--jobs", "1", "--store", &fresh, "--mmap", ["always", "never"][night % 2]])
            .exits(0);
        assert_eq!(rows(&workspace, "catalog-store"), rows(&workspace, &fresh), "night {night}");
    }
}

#[test]
fn an_unchanged_registry_is_not_checked_again() {
    let workspace = Workspace::new();
    workspace.skill("r/demo", PIPE).write("r/demo/a.sh", PIPE);
    let checked = |args: &[&str]| workspace.json(&[&["scan", "r"], args].concat())["files_checked"].clone();
    assert_eq!([checked(&[]), checked(&[]), checked(&["--fresh"])], [2, 0, 2]);
}
