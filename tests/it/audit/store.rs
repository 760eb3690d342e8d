//! What `scan` leaves in the store, as DuckDB reads it.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::json;

use super::fixtures::{PIPE, validated};
use crate::support::{CATALOG, Outcome, Workspace, project_file, shared_cache, skill_md};

#[test]
fn duckdb_reads_the_demonstration_registry() {
    let workspace = Workspace::new();
    let registry = project_file("data/demo");
    let run_id = workspace.json(&["scan", registry.to_str().unwrap()])["run_id"].clone();
    let verdicts = workspace.query("SELECT verdict, count(*) FROM skills GROUP BY ALL ORDER BY ALL");
    assert_eq!(verdicts, json!([["caution", 1], ["dangerous", 2], ["safe", 5]]));
    assert_eq!(workspace.query("SELECT run_id, sources FROM run"), json!([[run_id, ["demo"]]]));
    assert_eq!(workspace.query("SELECT count(*) FROM findings ANTI JOIN rules USING (rule)"), json!([[0]]));
    assert_eq!(workspace.query("SELECT count(*), count(DISTINCT skill_id) FROM checks"), json!([[64, 8]]));
    assert_eq!(
        workspace.query("SELECT DISTINCT compression FROM parquet_metadata('latest/*.parquet')"),
        json!([["ZSTD"]])
    );
    assert!(workspace.read("catalog-store/store.json").contains(run_id.as_str().unwrap()));
}

#[test]
fn digests_and_fingerprints_follow_their_specification() {
    let workspace = Workspace::new();
    let page = skill_md("demo", &format!("{PIPE}\n\n{PIPE}"));
    workspace.write("demo/SKILL.md", &page).write("demo/a/b.txt", "b");
    let skill = validated(&workspace, &["demo"]).remove(0);
    let entry = |path: &str, content: &str| {
        [path.as_bytes(), b"\0f", blake3::hash(content.as_bytes()).as_bytes()].concat()
    };
    assert_eq!(
        skill["digest"],
        format!("d1:{}", blake3::hash(&[entry("SKILL.md", &page), entry("a/b.txt", "b")].concat()))
    );
    let fingerprint = |ordinal: &str| {
        format!(
            "f1:{}",
            &blake3::hash(format!("demo\0security/runs-download\0SKILL.md\0{PIPE}\0{ordinal}").as_bytes())
                .to_hex()[..32]
        )
    };
    let found = skill["findings"].as_array().unwrap().iter().filter(|finding| finding["severity"] == "high");
    assert_eq!(
        found.map(|finding| finding["fingerprint"].clone()).collect::<Vec<_>>(),
        [fingerprint(""), fingerprint("1")]
    );
}

#[test]
fn an_excluded_file_is_listed_unread_and_outside_the_digest() {
    let workspace = Workspace::new();
    workspace
        .skill("r/a/demo", "Sort.")
        .skill("r/b/demo", "Sort.")
        .write("r/b/demo/vendor/x/i.sh", PIPE)
        .skill("r/drafts/demo", PIPE);
    workspace
        .run(&["scan", "r", "--exclude", "vendor", "--exclude", "drafts/**", "--fail-on", "caution"])
        .exits(0);
    assert_eq!(
        workspace
            .query("SELECT verdict, count(*), count(DISTINCT digest) FROM skills GROUP BY ALL ORDER BY ALL"),
        json!([["safe", 2, 1], [null, 1, 1]])
    );
    assert_eq!(
        workspace.query("SELECT file FROM files WHERE status = 'excluded' AND digest IS NULL"),
        json!([["vendor/x/i.sh"], ["SKILL.md"]])
    );
}

#[test]
fn a_second_writer_says_that_it_waits_and_then_finishes() {
    let workspace = Workspace::new();
    workspace.skill("r/demo", "Sort.").run(&["scan", "r"]).exits(0);
    let lock = File::open(workspace.path("catalog-store/.lock")).unwrap();
    lock.lock().unwrap();
    let mut second =
        workspace.command(&["scan", "r"]).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let said = BufReader::new(second.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(said.contains("waiting for another catalog"), "{said}");
    drop(lock);
    assert!(second.wait().unwrap().success());
    assert_eq!(std::fs::read_dir(workspace.path("catalog-store/runs")).unwrap().count(), 2);
}

#[test]
fn a_write_that_fails_leaves_the_last_whole_run() {
    let workspace = Workspace::new();
    let first = workspace.skill("r/demo", "Sort.").json(&["scan", "r"])["run_id"].clone();
    workspace.skill("r/other", PIPE);
    // A limit on file size fails writes as a full disk does.
    let mut limited = Command::new("sh");
    limited
        .args(["-c", "trap '' XFSZ; ulimit -f 4; exec \"$0\" scan r", CATALOG])
        .current_dir(workspace.path("."))
        .env("CATALOG_CACHE_DIR", shared_cache());
    Outcome::of(&mut limited).exits(3).says("catalog-store");
    assert_eq!(workspace.query("SELECT run_id FROM skills"), json!([[first]]));
    assert_eq!(workspace.json(&["scan", "r"])["skills"], 2);
}

#[test]
fn the_compiled_rules_are_cached_and_a_damaged_cache_is_replaced() {
    let workspace = Workspace::new();
    workspace.skill("r/demo", PIPE);
    let was_cached = || {
        let reply = Outcome::of(
            workspace
                .command(&["scan", "r", "--fresh", "--format", "json"])
                .env("CATALOG_CACHE_DIR", "cache"),
        )
        .exits(0)
        .json();
        assert_eq!(reply["verdicts"]["caution"], 1);
        reply["rules_database_cached"] == true
    };
    assert_eq!([was_cached(), was_cached()], [false, true]);
    for entry in std::fs::read_dir(workspace.path("cache")).unwrap() {
        std::fs::write(entry.unwrap().path(), "damaged").unwrap();
    }
    assert_eq!([was_cached(), was_cached()], [false, true]);
}

#[test]
fn a_store_from_a_newer_format_is_refused() {
    let workspace = Workspace::new();
    workspace
        .skill("r/demo", "Sort.")
        .write("catalog-store/store.json", r#"{"format_version": 99, "latest": null}"#);
    workspace.run(&["scan", "r"]).exits(2).says("Upgrade catalog");
}
