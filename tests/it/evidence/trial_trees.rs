//! SkillEvaluator results and Harbor jobs.

use serde_json::{Value, json};

use super::lift;
use crate::support::Workspace;

const RUN: &str = "r/sorter/evals/results/20260801_1";

fn reward(workspace: &Workspace, arm: &str, trial: &str, reward: Value) {
    workspace.write(&format!("{RUN}/codex/{arm}-skill/trials/{trial}/reward.json"), reward.to_string());
}

fn evaluator_tree() -> Workspace {
    let workspace = Workspace::new();
    workspace.write(
        &format!("{RUN}/result.json"),
        r#"{"skill_name": "sorter", "evaluated_at": "2026-08-01T10:00:00+00:00"}"#,
    );
    std::os::unix::fs::symlink("20260801_1", workspace.path("r/sorter/evals/results/latest")).unwrap();
    let metrics = |accuracy: f64| json!({"accuracy": accuracy, "goal_accuracy": 1.0, "behavior_check": accuracy, "model": "m"});
    reward(&workspace, "without", "a-attempt1__x", metrics(0.2));
    reward(&workspace, "without", "a-attempt2__y", metrics(0.4));
    reward(&workspace, "with", "a-attempt1__z", metrics(0.9));
    reward(&workspace, "with", "a-attempt2__w", json!({"accuracy": 0.0, "evaluation_status": "failed"}));
    reward(
        &workspace,
        "without",
        "renamed__x",
        json!({"entry_id": 7, "metrics": {"accuracy": {"score": 0.5}}}),
    );
    reward(&workspace, "with", "7__x__first", json!({"trial_id": "7__x", "accuracy": 1.0}));
    reward(&workspace, "with", "7__x__second", json!({"trial_id": "7__x", "accuracy": 0.0}));
    reward(&workspace, "without", "lost__x", metrics(0.3));
    workspace.write(&format!("{RUN}/codex/with-skill/trials/lost__y/failure.json"), "{}");
    workspace
}

#[test]
fn a_skillevaluator_run_pairs_by_case_and_counts_a_multi_step_trial_once() {
    let workspace = evaluator_tree();
    workspace.write(
        &format!("{RUN}/_harbor-jobs/job/t/result.json"),
        trial("a", &["sorter"], json!(1)).to_string(),
    );
    let rows = lift(&workspace, &["r", "r/sorter/evals/results/latest"]);
    assert_eq!(
        workspace.query(
            "SELECT case_id, attempt, baseline, with_skill FROM scores WHERE dimension = 'correctness'"
        ),
        json!([["7", 1, 50.0, 50.0], ["a", 1, 20.0, 90.0], ["a", 2, 40.0, null], ["lost", 1, 30.0, null]])
    );
    assert_eq!(
        workspace.query("SELECT DISTINCT skill, agent, model FROM scores"),
        json!([["sorter", "codex", "m"]])
    );
    let lifts: Vec<_> = rows.iter().map(|row| json!([row["dimension"], row["lift"]])).collect();
    assert_eq!(lifts, [json!(["correctness", 30.0]), json!(["effectiveness", 30.0])]);
}

#[test]
fn trials_stand_for_the_report_that_was_made_from_them() {
    let report = "- Evaluation date: 2026-08-02\n\n| Dimension | Num | `codex` | `claude-code` |\n|---|---|---|---|\n\
        | Correctness | 3 | 70% (+35%) | 80% (+10%) |\n";
    let (md, results) = ("r/sorter/BENCHMARK.md", "r/sorter/evals");
    for imports in [&["r"][..], &[md, results], &[results, md], &["r", md, "r"]] {
        let workspace = evaluator_tree();
        workspace.write(md, report);
        imports.iter().for_each(|input| drop(lift(&workspace, &[input])));
        let forms =
            workspace.query("SELECT agent, granularity, count(*) FROM scores GROUP BY ALL ORDER BY ALL");
        assert_eq!(forms, json!([["claude-code", "aggregate", 1], ["codex", "trial", 8]]), "{imports:?}");
    }
}

#[test]
fn a_metric_that_does_not_apply_is_left_out_and_one_that_failed_is_not() {
    let workspace = Workspace::new();
    let whole = json!({"goal_accuracy": 0.2, "behavior_check": 0.6, "skill_efficiency": null, "token_efficiency": 0.5,
                       "details": {"skill_efficiency": {"status": "not_applicable"}}});
    let marked = json!({"goal_accuracy": 0.9, "behavior_check": null, "skill_efficiency": 1.0, "token_efficiency": 0.4,
                        "details": {"behavior_check": {"status": "not_applicable"}}});
    for (case, before, after) in [
        ("both", marked.clone(), marked.clone()),
        ("failed", whole.clone(), json!({"goal_accuracy": 0.9, "behavior_check": null})),
        ("one", whole, marked),
        (
            "summed",
            json!({"goal_accuracy": 0.1, "overall": 0.1}),
            json!({"goal_accuracy": 0.8, "overall": 0.8}),
        ),
    ] {
        reward(&workspace, "without", &format!("{case}__x"), before);
        reward(&workspace, "with", &format!("{case}__y"), after);
    }
    lift(&workspace, &["r"]);
    let scores = |dimension| {
        workspace.query(&format!(
            "SELECT baseline, with_skill FROM scores WHERE dimension = '{dimension}' ORDER BY case_id"
        ))
    };
    assert_eq!(scores("effectiveness"), json!([[90.0, 90.0], [40.0, null], [20.0, 90.0], [10.0, 80.0]]));
    assert_eq!(scores("efficiency"), json!([[70.0, 70.0], [50.0, null], [50.0, 40.0], [null, null]]));
}

#[test]
fn a_damaged_reward_is_named_and_counts_as_missing() {
    let workspace = evaluator_tree();
    workspace
        .write(&format!("{RUN}/codex/with-skill/trials/a-attempt1__z/reward.json"), "{\n\"accuracy\": 90}");
    workspace
        .run(&["lift", RUN])
        .exits(0)
        .says("a-attempt1__z/reward.json:2: `accuracy`: 90 is outside 0 to 1");
    assert_eq!(workspace.query("SELECT count(with_skill) FROM scores WHERE case_id = 'a'"), json!([[0]]));
}

fn trial(task: &str, skills: &[&str], reward: Value) -> Value {
    json!({
        "task_name": task,
        "config": {"agent": {"skills": skills}},
        "agent_info": {"name": "claude-code", "model_info": {"name": "m"}},
        "agent_result": {"n_input_tokens": 100 + 50 * skills.len(), "n_output_tokens": 10},
        "verifier_result": {"rewards": if reward.is_null() { reward } else { json!({"reward": reward}) }},
        "started_at": "2026-08-01T10:00:00",
        "finished_at": format!("2026-08-01T10:00:0{}.500000", 3 - skills.len()),
    })
}

fn after_exception(mut trial: Value, exception: Value) -> Value {
    trial["exception_info"] = exception;
    trial
}

#[test]
fn harbor_arms_pair_within_a_job_or_across_two() {
    let skill = ["/home/someone/skills/sorter/"];
    let timed_out = json!({"exception_type": "AgentTimeoutError", "policy": {"has_valid_reward": true}});
    let without = ["a", "b", "c", "d"].map(|task| trial(task, &[], json!(0.25)));
    let with = [
        trial("a", &skill, json!(1)),
        trial("b", &skill, Value::Null),
        after_exception(trial("c", &skill, json!(0)), json!({"exception_type": "ApiError"})),
        after_exception(trial("d", &skill, json!(0)), timed_out),
    ];
    for jobs in [["job", "job"], ["plain", "skilled"]] {
        let workspace = Workspace::new();
        for (arm, (job, trials)) in jobs.iter().zip([&without, &with]).enumerate() {
            workspace.write(&format!("jobs/{job}/result.json"), json!({"trial_results": trials}).to_string());
            for (number, trial) in trials.iter().enumerate() {
                workspace.write(&format!("jobs/{job}/t{arm}{number}/result.json"), trial.to_string());
            }
        }
        let reply = workspace.json(&["lift", "jobs", "--by", "skill,agent,model"]);
        let keys = ["skill", "agent", "model", "dimension", "n", "lift", "tokens_change", "seconds_change"];
        let row = keys.map(|key| &reply["lift"][0][key]);
        assert_eq!(json!(row), json!(["sorter", "claude-code", "m", "reward", 2, 25.0, 50.0, -1.0]));
        assert_eq!((&reply["unpaired_rows"], &reply["warnings"]), (&json!(2), &json!([])));
    }
}

#[test]
fn an_exception_voids_a_harbor_reward_only_if_harbor_would() {
    let overridden =
        |key: &str| json!({"exception_type": "AgentTimeoutError", key: {"has_valid_reward": false}});
    let exceptions = [
        (json!({"exception_type": "AgentTimeoutError"}), true),
        (json!({"exception_type": "NonZeroAgentExitCodeError"}), true),
        (json!({"exception_type": "NeverHeardOfError"}), true),
        (json!({"exception_type": "ApiRateLimitError"}), false),
        (json!({"exception_type": "VerifierTimeoutError"}), false),
        (overridden("policy"), false),
        (overridden("policy_override"), false),
    ];
    let workspace = Workspace::new();
    let mut expected = Vec::new();
    for (number, (exception, stands)) in exceptions.into_iter().enumerate() {
        let [whole, step] = ["whole", "step"].map(|place| format!("{number}-{place}"));
        let mut in_step = trial(&step, &[], json!(0));
        in_step["step_results"] = json!([{"exception_info": null}, {"exception_info": exception}]);
        for (task, failed) in
            [(&step, in_step), (&whole, after_exception(trial(&whole, &[], json!(0)), exception))]
        {
            workspace.write(&format!("job/{task}-a/result.json"), failed.to_string());
            workspace.write(&format!("job/{task}-b/result.json"), trial(task, &["s"], json!(1)).to_string());
            expected.push(json!([task, stands.then_some(0.0)]));
        }
    }
    lift(&workspace, &["job"]);
    assert_eq!(workspace.query("SELECT case_id, baseline FROM scores ORDER BY 1"), json!(expected));
}

#[test]
fn a_harbor_job_that_is_imported_while_it_runs_counts_once() {
    let workspace = Workspace::new();
    for task in ["b", "a"] {
        workspace.write(&format!("job/{task}-0/result.json"), trial(task, &[], json!(0)).to_string());
        workspace.write(&format!("job/{task}-1/result.json"), trial(task, &["s"], json!(1)).to_string());
        lift(&workspace, &["job"]);
    }
    assert_eq!(workspace.query("SELECT case_id FROM scores ORDER BY 1"), json!([["a"], ["b"]]));
}

#[test]
fn a_skill_in_both_harbor_arms_is_part_of_the_setup() {
    let workspace = Workspace::new();
    workspace.write("job/one/result.json", trial("a", &["tools"], json!(0)).to_string());
    workspace.write("job/two/result.json", trial("a", &["tools", "org/sorter@v2"], json!(1)).to_string());
    let row = &lift(&workspace, &["job", "--by", "skill"])[0];
    assert_eq!((&row["skill"], &row["lift"]), (&json!("sorter"), &json!(100.0)));
}
