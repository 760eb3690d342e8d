use serde_json::{Value, json};

use super::scripted::{chats, model, say};
use crate::support::Workspace;

fn written(workspace: &Workspace) -> Vec<Value> {
    let file: Value = serde_json::from_str(&workspace.read("demo/evals/evals.json")).unwrap();
    assert_eq!(file["skill_name"], "demo");
    file["evals"].as_array().unwrap().clone()
}

#[test]
fn the_starter_has_four_kinds_made_from_the_skills_text_and_runs() {
    let workspace = Workspace::new();
    workspace.skill("demo", "1. Read the header.\n2. Sort by the first column.");
    workspace.run(&["eval", "init", "demo"]).exits(0).says("4 cases");

    let cases = written(&workspace);
    let field = |name: &str| cases.iter().map(|case| case[name].clone()).collect::<Value>();
    assert_eq!(field("kind"), json!(["explicit", "implicit", "contextual", "negative"]));
    assert_eq!(field("expected_skill"), json!(["demo", "demo", "demo", null]));
    let prompt = |index: usize| cases[index]["prompt"].as_str().unwrap();
    assert!(prompt(0).contains("demo") && !prompt(1).contains("demo"));
    assert!(prompt(1).contains("rows of a table") && prompt(2).contains("a table needs sorting"));
    assert!(cases[0]["assertions"].to_string().contains("Sort by the first column"));
    assert_eq!(workspace.json(&["eval", "run", "demo", "--agent-command", "cat"])["completed"], 8);
}

#[test]
fn cases_in_any_form_are_kept_unless_forced() {
    for name in ["evals.json", "evals.yaml"] {
        let (workspace, path) = (Workspace::new(), format!("demo/evals/{name}"));
        workspace.skill("demo", "Sort.").write(&path, "mine");
        workspace.run(&["eval", "init", "demo"]).exits(2).says("--force");
        assert_eq!(workspace.read(&path), "mine");
        workspace.run(&["eval", "init", "demo/SKILL.md", "--force"]).exits(0);
        assert_eq!(written(&workspace).len(), 4);
    }
}

#[test]
fn a_model_writes_the_cases_and_the_template_fills_the_kinds_it_skips() {
    let case =
        json!({"kind": "implicit", "prompt": "Order b, a.", "expected_output": "a, b", "assertions": []});
    let server =
        model(move |_| say(format!("Here:\n```json\n{}\n```", json!({"cases": [case, {"kind": "odd"}]}))));
    let workspace = Workspace::new();
    workspace.skill("demo", "Sort by the first column.");
    assert_eq!(workspace.json(&["eval", "init", "demo", "--endpoint", &server.url("")])["model"], "tiny");
    let cases = written(&workspace);
    assert_eq!((cases.len(), &cases[0]["prompt"]), (4, &json!("Order b, a.")));
    assert!(chats(&server)[0].user().contains("Sort by the first column."));
}

#[test]
fn a_model_that_rambles_gives_the_template_but_never_replaces_cases_with_it() {
    let (server, workspace) = (model(|_| say("I would rather not.")), Workspace::new());
    let args = ["eval", "init", "demo", "--force", "--endpoint", &server.url("/v1")];
    workspace.skill("demo", "Sort.").run(&args).exits(0).says("from the skill's text instead");
    workspace.write("demo/evals/evals.json", "mine").run(&args).exits(3);
    assert_eq!(workspace.read("demo/evals/evals.json"), "mine");
}
