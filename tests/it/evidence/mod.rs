//! `lift` and `gate`.

mod counting;
mod figures;
mod gate;
mod harbor_layouts;
mod iterations;
mod nights;
mod published;
mod store;
mod tables;
mod trial_trees;
mod versions;

use serde_json::Value;

use crate::support::Workspace;

/// The `lift` rows of `catalog lift ARGS`.
#[track_caller]
fn lift(workspace: &Workspace, args: &[&str]) -> Vec<Value> {
    workspace.json(&[&["lift"], args].concat())["lift"].as_array().unwrap().clone()
}

#[track_caller]
fn assert_near(found: &Value, expected: f64) {
    assert!(
        found.as_f64().is_some_and(|found| (found - expected).abs() < 0.005),
        "{found} is not {expected}"
    );
}

/// A table of one skill's cases: `wins` that it alone passes, `losses`, and `ties` that both arms pass.
fn pass_fail_table(skill: &str, wins: usize, losses: usize, ties: usize) -> String {
    let scores = [vec!["0,100"; wins], vec!["100,0"; losses], vec!["100,100"; ties]].concat();
    let rows = scores.iter().enumerate().map(|(case, scores)| format!("{skill},c{case},{scores}\n"));
    "skill,case_id,baseline,with_skill\n".to_owned() + &rows.collect::<String>()
}
