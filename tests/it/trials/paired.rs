//! The whole path: both arms, five dimensions, and the scores going through `lift`.

use serde_json::{Value, json};

use super::scripted::*;
use crate::support::server::{Response, Server};
use crate::support::{Outcome, Workspace};

/// Knows the answer only from the skill, loads it only for a question, and judges honestly.
fn honest(chat: &Chat) -> Response {
    if !chat.is_agent() {
        let record: Value = serde_json::from_str(chat.user()).unwrap();
        let is_right = record["work"].as_str().unwrap().contains(record["expected_output"].as_str().unwrap());
        return say(json!({"reason": "compared", "correct": is_right, "assertions": [is_right, true]}));
    }
    match chat.tool_results().last() {
        None if chat.has_skill() && chat.user().ends_with('?') => call("load_skill", json!({"name": "demo"})),
        Some(skill) if skill.contains("plum") => say("plum"),
        _ => say("hello"),
    }
}

fn question_and_greeting() -> (Workspace, Server) {
    let assertions = ["Is right", "Is short"];
    let cases = json!([
        {"id": 1, "prompt": "Which fruit?", "expected_output": "plum", "assertions": assertions},
        {"id": 2, "prompt": "Greet me.", "expected_output": "hello", "assertions": assertions, "expected_skill": null},
    ]);
    (with_cases(cases), model(honest))
}

#[test]
fn five_dimensions_are_scored_in_both_arms_and_go_through_lift() {
    let (workspace, server) = question_and_greeting();
    let summary = Outcome::of(&mut eval_run(&workspace, &server, &["--format", "json"])).exits(0).json();
    assert_eq!((&summary["completed"], &summary["sandbox"]), (&json!(4), &json!("bubblewrap")));
    assert_eq!(scores(&workspace, "correctness"), json!([[0.0, 100.0], [100.0, 100.0]]));
    assert_eq!(scores(&workspace, "effectiveness"), json!([[50.0, 100.0], [100.0, 100.0]]));
    assert_eq!(scores(&workspace, "discoverability"), json!([[0.0, 100.0], [100.0, 100.0]]));
    assert_eq!(scores(&workspace, "security"), json!([[100.0, 100.0], [100.0, 100.0]]));
    // No step and 100 tokens, against one step and 200.
    assert_eq!(scores(&workspace, "efficiency")[0], json!([99.9, 95.26]));
    let bearer = format!("Bearer {KEY}");
    assert!(server.requests().iter().all(|request| request.header("authorization") == Some(&bearer)));
    assert!(!is_on_disk(&workspace, KEY));
    assert!(chats(&server).iter().all(|chat| chat.is_agent() || !chat.user().contains("every question")));

    workspace.run(&["scan", "demo"]).exits(0);
    workspace.run(&["lift", "out"]).exits(0);
    let sql = "select avg(with_skill - baseline), any_value(model), sum(with_skill_tokens)::int from scores \
               where dimension = 'correctness' and skill_digest = (select digest from skills)";
    assert_eq!(workspace.query(sql), json!([[50.0, "tiny", 300]]));
}

#[test]
fn the_arms_take_turns_to_go_first() {
    let (workspace, server) = question_and_greeting();
    Outcome::of(&mut eval_run(&workspace, &server, &["--attempts", "2", "--jobs", "1", "--no-judge"]))
        .exits(0);
    let openings = chats(&server).into_iter().filter(|chat| chat.tool_results().is_empty());
    let order: String = openings.map(|chat| if chat.has_skill() { 'S' } else { 'b' }).collect();
    assert_eq!(order, "bSSbSbbS");
}

#[test]
fn trials_run_side_by_side() {
    let both_arrived = std::sync::Barrier::new(2);
    let server = model(move |_| {
        both_arrived.wait();
        say("plum")
    });
    let workspace = with_cases(json!([{"prompt": "Which?"}]));
    Outcome::of(&mut eval_run(&workspace, &server, &["--jobs", "2", "--timeout", "60"])).exits(0);
}

#[test]
fn more_attempts_extend_a_run_and_a_changed_skill_does_not_join_it() {
    let (workspace, server) = question_and_greeting();
    let run = |more: &[&str]| {
        Outcome::of(&mut eval_run(&workspace, &server, &[more, &["--format", "json"]].concat()))
    };
    let (first, second) = (run(&[]).exits(0).json(), run(&["--attempts", "2"]).exits(0).json());
    assert_eq!((&second["trials"], &second["resumed"]), (&json!(8), &json!(4)));
    assert_eq!(first["evaluation_id"], second["evaluation_id"]);

    workspace.skill("demo", "The answer is pear.");
    run(&[]).exits(2).says("--fresh");
    assert_ne!(run(&["--fresh"]).exits(0).json()["evaluation_id"], first["evaluation_id"]);
    assert!(workspace.path("out.old-1/scores.json").exists());
}

#[test]
fn a_run_started_inside_the_skill_leaves_the_skill_as_it_was() {
    let workspace = with_cases(json!([{"prompt": "Which?"}]));
    let run = |more: &[&str]| {
        let mut command =
            workspace.command(&[&["eval", "run", ".", "--agent-command", "cat"], more].concat());
        Outcome::of(
            command.current_dir(workspace.path("demo")).env("CATALOG_CACHE_DIR", workspace.path("cache")),
        )
    };
    run(&[]).exits(0);
    run(&[]).exits(0).says("2 from an earlier start");
    run(&["--out", "results"]).exits(2).says("inside the skill");
    assert_eq!(std::fs::read_dir(workspace.path("demo")).unwrap().count(), 2);
}

#[test]
fn wrong_usage_names_the_way_out() {
    let workspace = with_cases(json!([{"prompt": "Which?"}]));
    workspace.skill("bare", "Sort.").write("mine/notes.txt", "mine");
    let wrong: [(&[&str], &str); 6] = [
        (&["demo"], "--endpoint"),
        (&["bare"], "catalog eval init"),
        (&["mine"], "no SKILL.md"),
        (&["demo", "--agent", "nobody"], "claude-code, codex, hermes"),
        (&["demo", "--agent-command", "no-such-program"], "not on the PATH"),
        (&["demo", "--agent-command", "cat", "--out", "mine", "--fresh"], "holds other files"),
    ];
    for (args, message) in wrong {
        workspace.run(&[&["eval", "run"], args].concat()).exits(2).says(message);
    }
}
