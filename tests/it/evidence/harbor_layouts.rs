//! Harbor jobs whose arms differ by their folders and not by their settings.

use serde_json::{Value, json};

use super::lift;
use crate::support::Workspace;

/// A job of two tasks from the folder `tasks`, each with this reward.
fn job(workspace: &Workspace, folder: &str, tasks: &str, reward: f64, skills: &[&str]) {
    for task in ["baseline-model", "heat-control"] {
        let result = json!({
            "task_name": task,
            "trial_name": format!("{task}__{}", folder.len()),
            "config": {"task": {"path": format!("/work/{tasks}/{task}")}, "agent": {"name": "codex", "skills": skills}},
            "verifier_result": {"rewards": {"reward": reward}},
            "started_at": "2026-08-01T10:00:00",
        });
        workspace.write(&format!("{folder}/{task}__x/result.json"), result.to_string());
    }
}

fn gist(workspace: &Workspace, args: &[&str]) -> Value {
    let rows = lift(workspace, &[args, &["--by", "skill"]].concat());
    rows.iter().map(|row| json!([row["skill"], row["n"], row["baseline"], row["with_skill"]])).collect()
}

#[test]
fn the_usual_layouts_need_no_flag() {
    for [(without, tasks_without), (with, tasks_with)] in [
        [("without-skills", "tasks"), ("with-skills", "tasks")],
        [("no_skills", "tasks"), ("skills", "tasks")],
        [("run-NoSkill/2026-08-01", "tasks"), ("run/2026-08-02", "tasks")],
        [("baseline", "tasks"), ("treatment", "tasks")],
        [("plain", "tasks"), ("codex_with_skill", "tasks")],
        [("agent-skills-1", "tasks-no-skills"), ("agent-skills-2", "tasks")],
    ] {
        let workspace = Workspace::new();
        job(&workspace, &format!("heating/{without}"), tasks_without, 0.25, &[]);
        job(&workspace, &format!("heating/{with}"), tasks_with, 1.0, &[]);
        assert_eq!(gist(&workspace, &["heating"]), json!([["heating", 2, 25.0, 100.0]]), "{without}");
    }
}

#[test]
fn each_job_pairs_with_the_nearest_baseline() {
    let workspace = Workspace::new();
    for (experiment, baseline) in [("one", 0.0), ("other", 0.5)] {
        job(&workspace, &format!("jobs/{experiment}/without-skills"), "tasks", baseline, &[]);
        job(&workspace, &format!("jobs/{experiment}/with-skills"), "tasks", 1.0, &[]);
    }
    assert_eq!(gist(&workspace, &["jobs"]), json!([["one", 2, 0.0, 100.0], ["other", 2, 50.0, 100.0]]));
}

#[test]
fn a_third_condition_is_not_taken_for_either_arm() {
    let workspace = Workspace::new();
    job(&workspace, "jobs/a", "tasks-no-skills", 0.0, &[]);
    job(&workspace, "jobs/bb", "tasks_no_skills_hinted", 0.5, &[]);
    job(&workspace, "jobs/with-skills", "tasks", 1.0, &[]);
    job(&workspace, "jobs/something-else", "tasks", 0.5, &[]);
    workspace.run(&["lift", "jobs"]).exits(0).says("4 trials seem to be in neither arm");
    assert_eq!(gist(&workspace, &[]), json!([["jobs", 2, 0.0, 100.0]]));
}

#[test]
fn flags_name_the_arms_and_the_skill_and_a_new_name_adds_no_trials() {
    let workspace = Workspace::new();
    for (folder, reward) in [("monday", 0.0), ("tuesday", 1.0), ("wednesday", 0.5)] {
        job(&workspace, folder, "tasks", reward, &[]);
    }
    workspace.run(&["lift", "monday", "tuesday"]).exits(2).says("--baseline-folder");
    let two = ["monday", "tuesday", "--baseline-folder", "mon*"];
    assert_eq!(gist(&workspace, &two), json!([["unnamed", 2, 0.0, 100.0]]));
    lift(
        &workspace,
        &[".", "--baseline-folder", "wednesday", "--skill-folder", "tuesday/", "--skill", "heat"],
    );
    assert_eq!(gist(&workspace, &[]), json!([["heat", 2, 50.0, 100.0]]));
}

#[test]
fn a_repositorys_skills_go_by_its_name() {
    let cached = format!("/home/ann/.cache/harbor/skills/github.com/acme/sorter/{}/skills", "a1".repeat(20));
    let inner = cached.replace("sorter", "all") + "/sorter";
    for source in [
        &cached,
        &inner,
        "acme/sorter",
        "acme/sorter@fix/one",
        "https://github.com/acme/sorter/tree/main/skills",
    ] {
        let workspace = Workspace::new();
        job(&workspace, "jobs/a", "tasks", 0.0, &[]);
        job(&workspace, "jobs/b", "tasks", 1.0, &[source]);
        assert_eq!(gist(&workspace, &["jobs"]), json!([["sorter", 2, 0.0, 100.0]]), "{source}");
    }
}
