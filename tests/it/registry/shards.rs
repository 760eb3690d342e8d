//! `scan --shard`, `merge`, and the Dask driver.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::fixtures::THEFT;
use crate::support::{CATALOG, Outcome, UNDATED, Workspace, project_file, python, shared_cache, skill_md};

/// Two sources, with nested skills, findings, copies, and names that sort unlike their paths.
fn registry() -> Workspace {
    let work = Workspace::new();
    for number in 0..12 {
        let body = format!("Sort the rows of table {number} by column {number}, and save them.");
        for folder in [format!("web/s{number}"), format!("web/s{number}-b"), format!("api/g/s{number}")] {
            let skill = skill_md(folder.rsplit('/').next().unwrap(), &body);
            work.write(&format!("{folder}/SKILL.md"), skill.replace("a table.", &format!("table {number}.")));
        }
        work.skill(&format!("web/s{number}/inner"), if number % 3 == 0 { THEFT } else { "Sort." });
    }
    work
}

fn scan_shard(work: &Workspace, shard: &str, store: &str) {
    work.run(&["scan", "web", "api", "--shard", shard, "--store", store]).exits(0);
}

#[track_caller]
fn assert_equals_a_single_run(work: &Workspace, store: &str) {
    work.run(&["scan", "web", "api", "--store", "single"]).exits(0);
    let tables = ["skills", "files", "findings", "checks", "rules", "sources"];
    let queries = tables.map(|table| format!("SELECT {UNDATED} FROM {table}"));
    for sql in
        queries.iter().map(String::as_str).chain(["SELECT * EXCLUDE (run_id, started_at, seconds) FROM run"])
    {
        let rows = work.query_store(store, sql);
        assert_ne!(rows, json!([]), "{sql}");
        assert_eq!(rows, work.query_store("single", sql), "{sql}");
    }
}

#[test]
fn merged_shards_equal_one_run_and_dedupe_works_across_them() {
    let work = registry();
    for index in 1..=3 {
        let store = format!("s{index}");
        work.run(&["scan", "web", "api", "--shard", &format!("{index}/3"), "--embed", "--store", &store])
            .exits(0);
    }
    assert_eq!(work.json(&["merge", "s3", "s1", "s2", "--store", "whole"])["skills"], 48);
    assert_equals_a_single_run(&work, "whole");

    let embedded =
        ["whole", "single"].map(|store| work.json(&["dedupe", "--store", store])["embedded"].take());
    assert!(embedded[0] == 0 && embedded[1] != 0, "{embedded:?}");
    let clusters = "SELECT * EXCLUDE run_id FROM clusters";
    assert_ne!(work.query_store("whole", clusters), json!([]));
    assert_eq!(work.query_store("whole", clusters), work.query_store("single", clusters));
}

#[test]
fn a_shard_may_be_empty() {
    let work = Workspace::new();
    work.skill("web/only", "Sort.");
    for store in ["1", "2"] {
        work.run(&["scan", "web", "--shard", &format!("{store}/2"), "--store", store]).exits(0);
    }
    assert_eq!(work.json(&["merge", "1", "2"])["skills"], 1);
}

#[test]
fn a_missing_doubled_or_mismatched_shard_is_refused() {
    let work = registry();
    for (shard, store) in [("1/2", "a"), ("2/2", "b"), ("1/2", "again"), ("2/3", "third")] {
        scan_shard(&work, shard, store);
    }
    work.write("policy.toml", "[scan]\nexclude = ['*.txt']");
    work.run(&["scan", "web", "api", "--shard", "2/2", "--store", "lax", "--config", "policy.toml"]).exits(0);
    work.run(&["scan", "web", "--shard", "2/2", "--store", "narrow"]).exits(0);
    work.run(&["scan", "web", "api", "--store", "unsharded"]).exits(0);
    scan_shard(work.skill("web/new", "Sort."), "2/2", "later");
    for (stores, cause) in [
        (&["a"][..], "Missing: 2/2"),
        (&["a", "b", "again"], "both shard 1/2"),
        (&["a", "third"], "number of shards"),
        (&["a", "lax"], "differ in the"),
        (&["a", "narrow"], "differ in the sources"),
        (&["a", "later"], "list of skills"),
        (&["a", "unsharded"], "not a shard"),
        (&["a", "nowhere"], "no store here"),
        (&["a", "b", "--store", "b"], "one of the shards"),
    ] {
        work.run(&[&["merge"], stores].concat()).exits(2).says(cause);
    }
    assert!(!work.path("catalog-store").exists());
}

fn python_in(work: &Workspace) -> std::process::Command {
    let mut python = python();
    python.current_dir(work.path("")).env("CATALOG_CACHE_DIR", shared_cache()).env_remove("CATALOG_STORE");
    python
}

/// Runs the driver on two workers. The first attempt at shard 3 of `command` kills the worker that
/// started it, and works on as an orphan. The first attempt at shard 5 just fails.
fn lose_a_worker_in(command: &str, work: &Workspace, flags: &[&str]) -> Outcome {
    let wrapper = format!(
        "#!/bin/sh\ncase \"$*\" in\n{command}*3/6*) mkdir killed && kill -s KILL $PPID;;\n\
         {command}*5/6*) mkdir failed && exit 3;;\nesac\nexec '{CATALOG}' \"$@\"\n"
    );
    std::fs::set_permissions(work.write("flaky", wrapper).path("flaky"), PermissionsExt::from_mode(0o755))
        .unwrap();
    let mut cluster = python_in(work);
    cluster.args(["tests/it/registry/dask_cluster.py", "scripts/scan_on_dask.py"].map(project_file));
    cluster.args(["web", "api", "--shards", "6", "--store", "whole", "--catalog", "./flaky"]).args(flags);
    let outcome = Outcome::of(&mut cluster).exits(0).says("workers left: 1");
    assert!(work.path("killed").exists() && work.path("failed").exists());
    assert_equals_a_single_run(work, "whole");
    outcome
}

#[test]
fn dask_finishes_after_losing_one_of_two_workers() {
    lose_a_worker_in("scan", &registry(), &[]);
}

#[test]
fn dedupe_on_dask_gives_the_tables_of_a_single_run_after_losing_one_of_two_workers() {
    let work = registry();
    work.write("low.toml", "[dedupe]\ncopy_threshold = 0.1\noverlap_threshold = 0.93");
    lose_a_worker_in("dedupe", &work, &["--dedupe", "--config", "low.toml"])
        .says("Compared 0 bodies and 0 descriptions");
    let pairs = work.json(&["dedupe", "--store", "single", "--config", "low.toml"])["pairs"].take();
    assert!(pairs["copy"] != 0 && pairs["overlap"] != 0, "{pairs}");
    for table in ["duplicates", "clusters", "dedupe"] {
        let sql = format!("SELECT {UNDATED} FROM {table}");
        assert_eq!(work.query_store("whole", &sql), work.query_store("single", &sql), "{table}");
    }
}

#[test]
fn the_driver_passes_on_wrong_usage() {
    let work = Workspace::new();
    let mut driver = python_in(&work);
    driver.arg(project_file("scripts/scan_on_dask.py")).args([
        "nowhere",
        "--workers",
        "1",
        "--catalog",
        CATALOG,
    ]);
    Outcome::of(&mut driver).exits(2).says("nowhere");
}
