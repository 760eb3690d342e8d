//! skill-creator's `benchmark.json` and `grading.json`.

use serde_json::{Value, json};

use super::lift;
use crate::support::Workspace;

const FIRST: &str = "sorter-workspace/iteration-1";
/// Each case's checks that passed, of four, without the skill and with it.
const PASSED: [(u32, u32); 3] = [(1, 4), (2, 4), (3, 1)];

fn gist(rows: &[Value]) -> Value {
    let keys = ["skill", "dimension", "n", "baseline", "with_skill"];
    rows.iter().map(|row| json!(keys.map(|key| &row[key]))).collect()
}

fn each_run() -> impl Iterator<Item = (usize, &'static str, u32)> {
    PASSED
        .into_iter()
        .enumerate()
        .flat_map(|(case, it)| [(case, "without_skill", it.0), (case, "with_skill", it.1)])
}

fn rate(passed: u32) -> f64 {
    f64::from(passed) / 4.0
}

fn listed() -> Value {
    let run = |(case, arm, passed)| json!({"eval_id": case, "configuration": arm, "run_number": 1, "result": {"pass_rate": rate(passed), "tokens": 0}});
    json!({"metadata": {"skill_name": "<skill-name>", "executor_model": "<model-name>"}, "runs": Vec::from_iter(each_run().map(run))})
}

fn means(baseline: &str, with_skill: f64) -> String {
    json!({"run_summary": {"with_skill": {"pass_rate": {"mean": with_skill}}, baseline: {"pass_rate": {"mean": 0.5}}}}).to_string()
}

#[test]
fn every_shape_of_a_benchmark_gives_the_same_scores() {
    let under_arm = |name: &str| {
        let runs = each_run().filter(|run| run.1 == name);
        let evals =
            Vec::from_iter(runs.map(|(case, _, passed)| json!({"eval_id": case, "pass_rate": rate(passed)})));
        json!({"name": name, "evals": evals})
    };
    let under_case = PASSED.iter().enumerate().map(|(case, (before, after))| {
        json!({"id": case, "with_skill": {"pass_rate": after * 25, "passed": after, "total": 4},
               "without_skill": {"pass_rate": format!("{}%", before * 25)}})
    });
    let workspace = Workspace::new();
    let path = format!("{FIRST}/benchmark.json");
    for shape in [
        listed(),
        json!({"skill_name": "sorter", "configurations": [under_arm("with_skill"), under_arm("without_skill")]}),
        json!({"evals": Vec::from_iter(under_case)}),
    ] {
        workspace.write(&path, shape.to_string());
        for input in [&path, "."] {
            assert_eq!(
                gist(&lift(&workspace, &[input, "--by", "skill"])),
                json!([["sorter", "pass_rate", 3, 50.0, 75.0]])
            );
        }
    }
    assert_eq!(
        workspace.query("SELECT count(*), count(model), count(baseline_tokens) FROM scores"),
        json!([[3, 0, 0]])
    );
}

#[test]
fn gradings_stand_for_their_means_and_a_copied_run_counts_once() {
    let workspace = Workspace::new();
    for (case, arm, passed) in each_run() {
        let checks = Vec::from_iter((0..4).map(|check| json!({"passed": check < passed})));
        for (folder, run, grading) in [
            (format!("eval-{case}"), "/run-1", json!({"summary": {"pass_rate": rate(passed)}})),
            (format!("named-{case}"), "", json!({"assertion_results": checks})),
        ] {
            let dir = format!("{FIRST}/{folder}/{arm}{run}");
            workspace
                .write(&format!("{FIRST}/{folder}/eval_metadata.json"), json!({"eval_id": case}).to_string());
            workspace.write(&format!("{dir}/grading.json"), grading.to_string());
            workspace.write(
                &format!("{dir}/timing.json"),
                json!({"total_tokens": arm.len(), "duration_ms": 1500}).to_string(),
            );
            workspace.write(&format!("{dir}/outputs/made.csv"), "skill,baseline,with_skill\nmade,10,20\n");
        }
    }
    workspace.write(&format!("{FIRST}/benchmark.json"), means("without_skill", 0.75));
    for input in [".", FIRST, &format!("{FIRST}/eval-0/with_skill/run-1/grading.json")] {
        let rows = lift(&workspace, &[input, "--by", "skill"]);
        assert_eq!(
            (gist(&rows), &rows[0]["tokens_change"]),
            (json!([["sorter", "pass_rate", 3, 50.0, 75.0]]), &json!(-3.0))
        );
    }
    workspace.write(&format!("{FIRST}/benchmark.json"), listed().to_string());
    assert_eq!(workspace.json(&["lift", "."])["stored_rows"], 3);
}

#[test]
fn only_the_last_iteration_counts_and_an_old_skill_is_another_baseline() {
    let workspace = Workspace::new();
    workspace.write("w/iteration-9/benchmark.json", means("without_skill", 0.9));
    workspace.write("w/iteration-10/benchmark.json", means("old_skill", 0.25));
    let (last, named) = (
        json!([["sorter", "pass_rate_over_old_skill", 1, 50.0, 25.0]]),
        ["--skill", "sorter", "--by", "skill"],
    );
    assert_eq!(gist(&lift(&workspace, &[&["w"][..], &named].concat())), last);
    assert_eq!(lift(&workspace, &[&["w/iteration-9"][..], &named].concat())[0]["lift"], 40.0);
    assert_eq!(gist(&lift(&workspace, &["--by", "skill"])), last);
}

#[test]
fn a_rate_out_of_range_names_its_file() {
    let workspace = Workspace::new();
    workspace.write("benchmark.json", means("without_skill", 83.0));
    workspace
        .run(&["lift", "benchmark.json"])
        .exits(2)
        .says("benchmark.json: `pass_rate`: 83 is outside 0 to 1");
}
