//! What importing does to the store.

use std::fs;

use serde_json::json;

use super::{lift, pass_fail_table};
use crate::support::Workspace;

fn stored_bytes(workspace: &Workspace) -> [Vec<u8>; 2] {
    ["scores", "lift"]
        .map(|table| fs::read(workspace.path(&format!("catalog-store/lift/{table}.parquet"))).unwrap())
}

#[test]
fn imports_add_up_and_a_repeat_or_a_failure_changes_nothing() {
    let workspace = Workspace::new();
    workspace.write("a.csv", pass_fail_table("a", 3, 0, 1)).write("b.csv", pass_fail_table("b", 0, 2, 2));
    lift(&workspace, &["a.csv"]);
    assert_eq!(lift(&workspace, &["b.csv"])[0]["lift"], -50.0, "the reply is about the input");
    assert_eq!(
        workspace.query("SELECT n, lift FROM lift"),
        json!([[8, 12.5]]),
        "the table is about the store"
    );
    let before = stored_bytes(&workspace);

    workspace.write("renamed.csv", pass_fail_table("a", 3, 0, 1));
    assert_eq!(workspace.json(&["lift", "a.csv", "renamed.csv"])["warnings"], json!([]));
    workspace
        .write("new.csv", pass_fail_table("c", 1, 0, 0))
        .write("bad.csv", pass_fail_table("d", 9, 0, 0) + "d,x,no,no way\n");
    workspace.run(&["lift", "new.csv", "bad.csv"]).exits(2);
    assert_eq!(lift(&workspace, &[])[0]["lift"], 12.5);
    assert!(stored_bytes(&workspace) == before);
}

#[test]
fn replace_deletes_what_that_file_gave_and_nothing_else() {
    let workspace = Workspace::new();
    lift(workspace.write("A/results.csv", pass_fail_table("x", 3, 0, 0)), &["A/results.csv"]);
    lift(workspace.write("B/results.csv", pass_fail_table("typo", 1, 1, 0)), &["B/results.csv"]);
    workspace.write("B/results.csv", pass_fail_table("x", 0, 4, 0));
    assert_eq!(workspace.json(&["lift", "B", "--replace"])["stored_rows"], 7);
    assert_eq!(
        workspace.query("SELECT skill, standing, sum(with_skill) FROM scores GROUP BY ALL"),
        json!([["x", "counted", 300.0]])
    );
}

fn own_output(version: u32, scores: &[(&str, Option<f64>)]) -> String {
    let row = |(case, score): &(&str, Option<f64>)| {
        json!({"evaluation_id": "e1", "granularity": "trial", "skill": "a", "dimension": "correctness",
               "case_id": case, "attempt": 1, "baseline": 0.0, "with_skill": score, "added_later": true})
    };
    json!({"format": "catalog-scores", "format_version": version, "scores": Vec::from_iter(scores.iter().map(row))}).to_string()
}

#[test]
fn a_resumed_run_replaces_its_own_rows_and_no_others() {
    let workspace = Workspace::new();
    lift(workspace.write("out/scores.json", own_output(1, &[("x", None), ("y", Some(1.0))])), &["out"]);
    lift(workspace.write("out/scores.json", own_output(1, &[("x", Some(0.5)), ("z", Some(0.0))])), &["out"]);
    assert_eq!(
        workspace.query("SELECT case_id, with_skill FROM scores ORDER BY 1"),
        json!([["x", 0.5], ["y", 1.0], ["z", 0.0]])
    );
    workspace
        .write("newer.json", own_output(2, &[]))
        .run(&["lift", "newer.json"])
        .exits(2)
        .says("up to format 1");
}

#[test]
fn one_store_imports_another() {
    let workspace = Workspace::new();
    let expected = lift(workspace.write("a.csv", pass_fail_table("a", 3, 1, 1)), &["a.csv"]);
    assert_eq!(lift(&workspace, &["catalog-store", "--store", "other"]), expected);
    let all = "SELECT * EXCLUDE (evaluated_at) FROM scores";
    assert_eq!(workspace.query_store("other", all), workspace.query(all));
}

#[test]
fn nothing_to_read_is_wrong_usage() {
    let workspace = Workspace::new();
    workspace.run(&["lift"]).exits(2).says("no scores are stored");
    workspace.run(&["lift", "absent.csv"]).exits(2).says("absent.csv");
    assert!(!workspace.path("catalog-store").exists());
    workspace
        .skill("r/a", "Sort.")
        .write("r/a/data.csv", "x,y\n1,2\n")
        .run(&["lift", "r"])
        .exits(2)
        .says("no scores here");
    workspace.run(&["lift"]).exits(2).says("no scores are stored");
}

#[test]
fn no_personal_path_is_stored_and_masked_cases_stay_apart() {
    let workspace = Workspace::new();
    workspace.write("t.csv", "skill,case_id,baseline,with_skill\na,/home/ann/t,10,20\na,/home/bob/t,10,30\n");
    assert_eq!(lift(&workspace, &[workspace.path("t.csv").to_str().unwrap()])[0]["n"], 2);
    let stored = workspace.query("SELECT origin, case_id FROM scores");
    assert_eq!(stored[0][0], "t.csv");
    assert!(!stored.to_string().contains("ann"), "{stored}");
}
