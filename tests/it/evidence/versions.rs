//! Which version of a skill, and which claims, an answer stands behind.

use serde_json::{Value, json};

use super::{lift, pass_fail_table};
use crate::support::Workspace;

/// Scans a new version of `r/demo`, and gives its digest.
fn publish(workspace: &Workspace, body: &str) -> String {
    workspace.skill("r/demo", body).json(&["scan", "r"]);
    workspace.json(&["show", "r/demo"])["digest"].as_str().unwrap().into()
}

fn score(workspace: &Workspace, file: &str, digest: &str, gain: i32, date: &str) {
    let rows: String =
        (0..30).map(|n| format!("demo,c{n},50,{},{digest},{date}\n", 48 + gain + n % 5)).collect();
    workspace.write(file, "skill,case_id,baseline,with_skill,skill_digest,evaluated_at\n".to_owned() + &rows);
    lift(workspace, &[file]);
}

fn gist(row: &Value) -> Value {
    json!([row["lift"], row["decision"], row["version"]])
}

#[test]
fn the_answer_is_about_the_current_version_and_older_ones_can_be_asked_for() {
    for files in [["one.csv", "two.csv"], ["same.csv", "same.csv"]] {
        let workspace = Workspace::new();
        let (first, second) = (publish(&workspace, "One."), publish(&workspace, "Two."));
        score(&workspace, "unnamed.csv", "", 20, "");
        score(&workspace, files[1], &second, -15, "");
        score(&workspace, files[0], &first, 35, "");
        let current = json!([-15.0, "harms", "current"]);
        assert_eq!(gist(&lift(&workspace, &[])[0]), current);
        assert_eq!(gist(&workspace.json(&["show", "r/demo"])["lift"][0]), current);
        let mut each = lift(&workspace, &["--by", "version"]);
        each.sort_by_key(|row| row["lift"].as_f64().unwrap() as i64);
        let each = Vec::from_iter(each.iter().map(gist));
        assert_eq!(each, [current, json!([20.0, "helps", null]), json!([35.0, "helps", "other"])]);

        publish(&workspace, "One.");
        assert_eq!(gist(&lift(&workspace, &["--by", "skill"])[0]), json!([35.0, "helps", "current"]));
    }
}

#[test]
fn with_no_scores_of_the_current_version_the_latest_evaluated_counts_and_the_row_says_so() {
    for (dates, expected) in [(["2026-06-01", "2026-05-01"], 35.0), (["", ""], -15.0)] {
        let workspace = Workspace::new();
        publish(&workspace, "Three.");
        score(&workspace, "one.csv", "d1:one", 35, dates[0]);
        score(&workspace, "two.csv", "d1:two", -15, dates[1]);
        let row = &lift(&workspace, &[])[0];
        assert_eq!((&row["lift"], &row["version"]), (&json!(expected), &json!("latest_evaluated")));
        assert!(row["reason"].as_str().unwrap().contains("no scores are of the current version"));
        workspace.run(&["show", "r/demo"]).says("latest evaluated version");
    }
}

#[test]
fn a_skill_that_moved_leaves_its_old_version_behind() {
    let workspace = Workspace::new();
    score(&workspace, "one.csv", &publish(&workspace, "One."), 35, "");
    workspace.skill("r/demo", "Two.").json(&["scan", "renamed=r"]);
    let digest = workspace.json(&["show", "renamed/demo"])["digest"].take();
    score(&workspace, "two.csv", digest.as_str().unwrap(), -15, "");
    assert_eq!(lift(&workspace, &[])[0]["lift"], -15.0);
}

#[test]
fn show_decides_among_all_skills_as_a_ranking_does() {
    let workspace = Workspace::new();
    workspace.skill("r/lucky", "Sort.").skill("r/sure", "Add.").json(&["scan", "r"]);
    let mut table = pass_fail_table("lucky", 12, 3, 25);
    assert_eq!(lift(workspace.write("t.csv", &table), &["t.csv", "--by", "skill"])[0]["decision"], "helps");
    table.extend((0..50).map(|skill| pass_fail_table(&format!("s{skill}"), 8, 8, 24)));
    lift(workspace.write("t.csv", table + &pass_fail_table("sure", 30, 1, 9)), &["t.csv"]);
    for (skill, decision) in [("r/lucky", "no_clear_effect"), ("r/sure", "helps")] {
        assert_eq!(workspace.json(&["show", skill])["lift"][0]["decision"], decision);
    }
    let resampled = lift(&workspace, &["--by", "skill", "--method", "bootstrap", "--resamples", "200"]);
    let helping =
        Vec::from_iter(resampled.iter().filter(|row| row["decision"] == "helps").map(|row| &row["skill"]));
    assert_eq!(helping, ["sure"]);
}
