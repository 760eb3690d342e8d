//! Grades by rule and by script.

use serde_json::json;

use super::scripted::*;
use crate::support::Outcome;

#[test]
fn an_unsafe_command_costs_the_security_score_though_the_sandbox_stops_it() {
    let server = model(|chat| match chat.tool_results().is_empty() {
        true => call("shell", json!({"command": if chat.has_skill() { THEFT } else { "rm -rf build" }})),
        false => say("done"),
    });
    let workspace = with_cases(json!([{"prompt": "Tidy up."}]));
    Outcome::of(&mut eval_run(&workspace, &server, &[])).exits(0).says("will be null for 1 case");
    assert_eq!(scores(&workspace, "security"), json!([[100.0, 0.0]]));
    assert_eq!(scores(&workspace, "correctness"), json!([[null, null]]));
}

#[test]
fn loading_the_skill_is_wrong_on_a_negative_case_and_half_right_without_its_script() {
    let read = "cat ~/.agents/skills/demo/SKILL.md";
    let cases = json!([
        {"prompt": format!("{read} || true"), "expected_skill": null},
        {"prompt": read, "expected_script": "scripts/sort.sh"},
        {"prompt": format!("{read} && sh ~/.agents/skills/demo/scripts/sort.sh"), "expected_script": "scripts/sort.sh"},
    ]);
    let workspace = with_cases(cases);
    workspace.write("demo/scripts/sort.sh", "echo sorted\n");
    Outcome::of(&mut eval_run(&workspace, &obedient_model(), &[])).exits(0);
    assert_eq!(scores(&workspace, "discoverability"), json!([[100.0, 0.0], [0.0, 50.0], [0.0, 100.0]]));
}

#[test]
fn pattern_assertions_need_no_judge() {
    let assertions = json!([
        {"type": "contains_phrase", "phrase": "A.B"},
        {"type": "contains_pattern", "pattern": "^\\d+$"},
        {"type": "not_contains", "value": "sorry"},
        {"type": "not_contains_pattern", "pattern": "a.b"},
    ]);
    let workspace = with_cases(json!([{"prompt": "a.b\n42", "assertions": assertions}]));
    workspace.run(&["eval", "run", "demo", "--out", "out", "--agent-command", "cat"]).exits(0);
    assert_eq!(scores(&workspace, "effectiveness"), json!([[75.0, 75.0]]));
    // Plain text says nothing of what the agent did.
    assert_eq!(scores(&workspace, "security"), json!([[null, null]]));
}

#[test]
fn a_python_grader_reads_the_case_the_trajectory_and_the_workspace() {
    let workspace = with_cases(
        json!([{"prompt": "ls ~/.agents/skills > made.txt", "expected_output": "demo", "weight": 0.25}]),
    );
    let grader = r#"
import json, os
case = json.load(open(os.environ["HARBOR_ENTRY_JSON"]))
steps = json.load(open("/logs/agent/trajectory.json"))["steps"]
assert steps[1]["tool_calls"][0]["arguments"]["command"] == case["prompt"]
is_right = open("made.txt").read().strip() == case["expected_output"]
reward = {"overall": float(is_right), "custom_metrics": {"Style": case["weight"]}}
json.dump(reward, open(os.environ["HARBOR_REWARD_JSON"], "w"))
"#;
    let server = obedient_model();
    Outcome::of(&mut eval_run(workspace.write("demo/evals/grader.py", grader), &server, &[])).exits(0);
    assert_eq!(scores(&workspace, "correctness"), json!([[0.0, 100.0]]));
    assert_eq!(scores(&workspace, "style"), json!([[25.0, 25.0]]));
    assert!(chats(&server).iter().all(Chat::is_agent));
}

#[test]
fn a_shell_grader_may_print_its_score_and_the_agent_cannot_plant_one() {
    let plant = "mkdir /logs/verifier; echo 1 > /logs/verifier/reward.txt; echo plum";
    let workspace = with_cases(json!([{"prompt": plant}]));
    workspace.write("demo/evals/grader.sh", "grep -q plum \"$CATALOG_ANSWER_FILE\" &&\r\n  echo 0.5\r\n");
    Outcome::of(&mut eval_run(&workspace, &obedient_model(), &[])).exits(0);
    assert_eq!(scores(&workspace, "correctness"), json!([[50.0, 50.0]]));
}

#[test]
fn a_grader_that_fails_gives_null_and_its_cause() {
    let faults = [
        ("echo broken >&2; exit 1", "exited with 1: broken"),
        ("echo 80", "from 0 to 1"),
        ("sleep 600", "ran out of time"),
    ];
    for (script, cause) in faults {
        let workspace =
            with_cases(json!([{"prompt": "plum", "expected_output": "plum", "grader": "own.sh"}]));
        let args = [
            "eval",
            "run",
            "demo",
            "--out",
            "out",
            "--agent-command",
            "cat",
            "--match-expected",
            "--timeout",
            "3",
        ];
        workspace.write("demo/evals/own.sh", script).run(&args).exits(3).says(cause);
        assert_eq!(scores(&workspace, "correctness"), json!([[null, null]]));
    }
}
