//! The agent is scripted to name a ticket's colour only if the skill's text tells it how.

use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::{Value, json};

use super::scripted::*;
use crate::support::server::{Response, Server};
use crate::support::{Outcome, Workspace};

const RULE: &str = "Every ticket is green.";
const CASES: usize = 32;

fn workspace() -> Workspace {
    let case = |id| json!({"id": format!("T{id:02}"), "prompt": format!("Colour of T{id:02}"), "expected_output": "green"});
    let workspace = with_cases((1..=CASES).map(case).collect());
    let steps: Vec<String> =
        (1..=30).map(|step| format!("{step}. Compare column {step} of each row with the next.")).collect();
    workspace.skill("demo", &format!("# Sorting\n\n{}", steps.join("\n")));
    workspace
}

/// `addition` is given the request for a rewrite, and returns the line to add to the skill.
fn answer(chat: &Chat, addition: impl Fn(&str) -> String) -> Response {
    if !chat.is_agent() {
        let skill = chat.user().split_once("</skill>").unwrap().0;
        return say(format!("{skill}{}\n</skill>", addition(chat.user())));
    }
    let ticket = chat.user().rsplit(' ').next().unwrap();
    match chat.tool_results().last() {
        None => call("load_skill", json!({"name": "demo"})),
        Some(skill) if skill.contains(RULE) || skill.contains(ticket) => say("green"),
        Some(_) => say("red"),
    }
}

fn reflector(addition: impl Fn(&str) -> String + Send + Sync + 'static) -> Server {
    model(move |chat| answer(chat, &addition))
}

fn command(workspace: &Workspace, server: &Server, more: &[&str]) -> Command {
    let args = [
        "evolve",
        "demo",
        "--out",
        "out",
        "--match-expected",
        "--format",
        "json",
        "--endpoint",
        &server.url(""),
    ];
    workspace.command(&[&args, more].concat())
}

fn evolve(workspace: &Workspace, server: &Server, more: &[&str]) -> Outcome {
    Outcome::of(&mut command(workspace, server, more))
}

fn ids(split: &Value, part: &str) -> Vec<String> {
    serde_json::from_value(split[part].clone()).unwrap()
}

/// How many conversations, of any kind, opened with a message that names the ticket.
fn uses(server: &Server, ticket: &str) -> usize {
    chats(server).iter().filter(|chat| chat.tool_results().is_empty() && chat.user().contains(ticket)).count()
}

#[test]
fn a_planted_improvement_is_found_and_proposed_as_a_patch() {
    let (workspace, server) = (workspace(), reflector(|_| RULE.into()));
    let original = workspace.read("demo/SKILL.md").replace('\n', "\r\n");
    workspace.write("demo/SKILL.md", &original);
    let summary = evolve(&workspace, &server, &[]).exits(0).json();
    assert_eq!(
        (&summary["baseline_validation"], &summary["candidate_validation"]),
        (&json!(0.0), &json!(100.0))
    );
    assert_eq!((&summary["stopped_by"], &summary["front"]), (&json!("no_failures"), &json!([1])));
    assert_eq!(summary["calls"], chats(&server).len());
    assert_eq!(
        ["train", "validation", "held_out"].map(|part| ids(&summary["split"], part).len()),
        [16, 8, 8]
    );
    assert_eq!(workspace.read("demo/SKILL.md"), original);
    assert!(workspace.read("out/evidence.md").contains(RULE));

    // Held-out cases ran once in each arm, and running again calls nothing.
    let again = evolve(&workspace, &server, &["--rounds", "99"]).exits(0).json();
    assert_eq!((&again["calls"], &again["gate"]), (&summary["calls"], &summary["gate"]));
    assert!(ids(&summary["split"], "held_out").iter().all(|ticket| uses(&server, ticket) == 2));
    evolve(&workspace, &server, &["--test", "false"]).exits(1);
    assert!(!workspace.path("out/proposal.patch").exists());

    evolve(&workspace, &server, &[]).exits(0);
    let mut apply = Command::new("git");
    Outcome::of(apply.args(["apply", "../out/proposal.patch"]).current_dir(workspace.path("demo"))).exits(0);
    assert_eq!(workspace.read("demo/SKILL.md"), format!("{original}{RULE}\r\n"));
}

#[test]
fn a_rewrite_that_only_fits_the_training_cases_is_rejected() {
    let memorise =
        |request: &str| request.lines().filter_map(|line| line.strip_prefix("Task: Colour of")).collect();
    let (workspace, server) = (workspace(), reflector(memorise));
    let summary = evolve(&workspace, &server, &["--rounds", "2"]).exits(1).json();
    assert_eq!((&summary["rewrites_kept"], &summary["patch"]), (&json!(2), &Value::Null));
    assert!(ids(&summary["split"], "held_out").iter().all(|ticket| uses(&server, ticket) == 0));
    let rewrites: String = chats(&server).iter().filter(|chat| !chat.is_agent()).map(Chat::user).collect();
    assert!(ids(&summary["split"], "validation").iter().all(|ticket| !rewrites.contains(ticket)));
}

#[test]
fn a_rewrite_that_fits_the_validation_cases_too_is_stopped_by_the_gate() {
    let workspace = workspace();
    let split_file = workspace.path("out/split.json");
    let server = reflector(move |_| {
        let split: Value = serde_json::from_slice(&std::fs::read(&split_file).unwrap()).unwrap();
        [ids(&split, "train"), ids(&split, "validation")].concat().join(" ")
    });
    let outcome = evolve(&workspace, &server, &["--rounds", "1"]);
    let summary = outcome.exits(1).json();
    assert_eq!((&summary["candidate_validation"], &summary["passed"]), (&json!(100.0), &json!(false)));
    assert!(workspace.path("out/evidence.md").exists() && !workspace.path("out/proposal.patch").exists());
}

#[test]
fn a_harmful_or_bloated_rewrite_is_never_run() {
    let asked = AtomicUsize::new(0);
    let additions = [format!("{RULE}\n```sh\n{THEFT}\n```"), format!("{RULE}{}", " Truly.".repeat(200))];
    let (workspace, server) =
        (workspace(), reflector(move |_| additions[asked.fetch_add(1, SeqCst)].clone()));
    evolve(&workspace, &server, &["--rounds", "2"]).exits(1).says("rewrite refused: it is dangerous");
    let chats = chats(&server);
    assert!(chats.iter().all(|chat| !chat.tool_results().concat().contains(RULE)));
    assert!(chats.iter().any(|chat| chat.user().contains("An earlier rewrite was refused")));
}

#[test]
fn the_budget_is_never_passed_and_a_larger_one_carries_on() {
    let (workspace, server) = (workspace(), reflector(|_| RULE.into()));
    evolve(&workspace, &server, &["--budget", "5"]).exits(3).says("the budget of 5 calls is spent");
    assert_eq!(chats(&server).len(), 5);
    assert_eq!(evolve(&workspace, &server, &["--budget", "40"]).exits(3).json()["stopped_by"], "budget");
    evolve(&workspace, &server, &["--budget", "125"]).exits(0);
    assert!(chats(&server).len() <= 125);
}

#[test]
fn a_killed_search_resumes_without_asking_for_its_rewrite_again() {
    let with_rule = AtomicUsize::new(0);
    let server = model(move |chat| {
        match chat.tool_results().concat().contains(RULE) && with_rule.fetch_add(1, SeqCst) == 5 {
            true => hang(),
            false => answer(chat, |_| RULE.into()),
        }
    });
    let (workspace, args) = (workspace(), ["--jobs", "1", "--rounds", "1"]);
    let mut child =
        command(&workspace, &server, &args).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    // The baseline on 8 cases and on 4, the rewrite, then the sixth trial of the rewrite.
    wait_until(|| chats(&server).len() == 2 * 12 + 1 + 2 * 6);
    child.kill().unwrap();
    child.wait().unwrap();
    let summary = evolve(&workspace, &server, &args).exits(0).json();
    assert_eq!(chats(&server).iter().filter(|chat| !chat.is_agent()).count(), 1);
    assert_eq!(summary["calls"], 2 * (12 + 12 + 16) + 1 + 2);
}

#[test]
fn cases_come_from_a_golden_file_the_model_and_past_sessions_without_their_secrets() {
    let server = model(|chat| match chat.system() {
        _ if chat.is_agent() => say("green"),
        system if system.contains("past request") => {
            say(json!({"relevant": !chat.user().contains("tennis"), "expected_output": "green"}))
        }
        _ => say(json!({"cases": [{"kind": "implicit", "prompt": "Invented.", "expected_output": "green"}]})),
    });
    let workspace = workspace();
    let golden = ["One.", "Two.", " two"]
        .map(|task| json!({"task_input": task, "expected_behavior": "green"}).to_string());
    let said = [
        "Sort the table in /home/someone/a.csv, signed q7Zx92LmP4vT8kRw31Nb",
        "Sort the rows of the table; the password is open sesame",
        "Who leads the tennis table?",
        "What will the weather be?",
    ];
    let session =
        said.map(|text| json!({"type": "user", "message": {"role": "user", "content": text}}).to_string());
    workspace.write("golden.jsonl", golden.join("\n")).write("logs/project/a.jsonl", session.join("\n"));
    let args = ["--golden", "golden.jsonl", "--generate", "1", "--transcripts", "logs"];
    let split = |more: &[&str]| {
        evolve(&workspace, &server, &[&args, more].concat()).exits(1).says("same prompt").json()["split"]
            .clone()
    };

    let first = split(&[]);
    let mut all = ["train", "validation", "held_out"].map(|part| ids(&first, part)).concat();
    all.sort();
    assert_eq!(all, ["1", "2", "generated-implicit-1", "past-1"]);
    let sent: String = chats(&server).iter().map(|chat| chat.0.to_string()).collect();
    for private in ["sesame", "P4vT8kRw31Nb", "someone", "weather"] {
        assert!(!sent.contains(private) && !is_on_disk(&workspace, private), "{private}");
    }
    assert_eq!(split(&["--fresh"]), first);
    assert_ne!(split(&["--fresh", "--seed", "1"]), first);
}

#[test]
fn a_run_does_not_resume_under_another_split() {
    let (workspace, server) = (workspace(), reflector(|_| "Look twice.".into()));
    evolve(&workspace, &server, &["--rounds", "1"]).exits(1);
    // As after a case was dropped from those that the model wrote.
    workspace.write("out/split.json", workspace.read("out/split.json").replace("T01", "T99"));
    evolve(&workspace, &server, &["--rounds", "2"]).exits(2).says("the cases have changed");
}
