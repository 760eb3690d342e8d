//! Servers that fail, stall or ramble, and a kill.

use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use serde_json::json;

use super::scripted::*;
use crate::support::server::{Response, Server};
use crate::support::{Outcome, Workspace};

fn fruit_cases(count: usize) -> Workspace {
    with_cases(
        (1..=count)
            .map(|id| json!({"id": id, "prompt": format!("Fruit {id}?"), "expected_output": "plum"}))
            .collect(),
    )
}

/// A model that gives `broken` answers until the flag is set, and then works.
fn mendable(broken: impl Fn(&Chat) -> Option<Response> + Send + Sync + 'static) -> (Server, Arc<AtomicBool>) {
    let is_mended = Arc::new(AtomicBool::new(false));
    let flag = is_mended.clone();
    let server = model(move |chat| match (!flag.load(SeqCst)).then(|| broken(chat)).flatten() {
        Some(response) => response,
        None if chat.is_agent() => say("plum"),
        None => say(json!({"correct": "yes"})),
    });
    (server, is_mended)
}

fn agent_calls(server: &Server) -> usize {
    chats(server).iter().filter(|chat| chat.is_agent()).count()
}

#[test]
fn a_429_and_a_500_are_waited_out() {
    let busy = Response::new(429, "slow down").header("Retry-After", "1");
    let server = Server::scripted(vec![busy, Response::new(500, "oops"), say("plum")]);
    let workspace = fruit_cases(1);
    let args = ["--model", "tiny", "--match-expected", "--jobs", "1"];
    Outcome::of(&mut eval_run(&workspace, &server, &args)).exits(0);
    assert_eq!(scores(&workspace, "correctness"), json!([[100.0, 100.0]]));
    let requests = server.requests();
    assert_eq!(requests.len(), 4);
    assert!((requests[1].arrived - requests[0].arrived).as_secs() >= 1);
}

#[test]
fn a_lasting_500_gives_null_and_only_that_trial_is_tried_again() {
    let (server, is_mended) =
        mendable(|chat| chat.has_skill().then(|| Response::new(500, format!("bad {KEY}"))));
    let workspace = fruit_cases(1);
    let outcome =
        Outcome::of(&mut eval_run(&workspace, &server, &["--retries", "1"])).exits(3).says("HTTP 500");
    assert!(!outcome.stderr.contains(KEY) && !is_on_disk(&workspace, KEY));
    assert_eq!((scores(&workspace, "correctness"), agent_calls(&server)), (json!([[100.0, null]]), 3));

    is_mended.store(true, SeqCst);
    Outcome::of(&mut eval_run(&workspace, &server, &[])).exits(0);
    assert_eq!((scores(&workspace, "correctness"), agent_calls(&server)), (json!([[100.0, 100.0]]), 4));
}

#[test]
fn a_dead_endpoint_stops_the_run_early() {
    let (workspace, server) = (fruit_cases(20), model(|_| Response::new(401, "no such key")));
    Outcome::of(&mut eval_run(&workspace, &server, &["--jobs", "1"]))
        .exits(3)
        .says("6 failed, 34 not started");
}

#[test]
fn a_reply_that_is_no_completion_fails_the_trial() {
    for body in ["<html>", "{}", r#"{"choices": []}"#] {
        let (workspace, server) = (fruit_cases(1), model(move |_| Response::new(200, body)));
        Outcome::of(&mut eval_run(&workspace, &server, &[])).exits(3).says("2 failed");
    }
}

#[test]
fn a_silent_model_times_out_and_is_tried_again_only_under_a_longer_limit() {
    let (workspace, (server, is_mended)) = (fruit_cases(1), mendable(|_| Some(hang())));
    Outcome::of(&mut eval_run(&workspace, &server, &["--timeout", "1"])).exits(3).says("2 timed out");
    assert_eq!(scores(&workspace, "efficiency"), json!([[null, null]]));
    is_mended.store(true, SeqCst);
    Outcome::of(&mut eval_run(&workspace, &server, &["--timeout", "1"])).exits(3).says("2 timed out");
    Outcome::of(&mut eval_run(&workspace, &server, &["--timeout", "60"])).exits(0);
}

#[test]
fn a_command_or_an_agent_that_hangs_times_out() {
    let (workspace, server) = (with_cases(json!([{"prompt": "sleep 600 & sleep 600"}])), obedient_model());
    for agent in [&[][..], &["--agent-command", "sh -c {prompt}", "--fresh"]] {
        Outcome::of(&mut eval_run(&workspace, &server, &[agent, &["--timeout", "1"]].concat()))
            .exits(3)
            .says("2 timed out");
    }
}

#[test]
fn a_model_that_never_stops_or_calls_nonsense_ends_at_the_step_limit() {
    let (workspace, server) = (fruit_cases(1), model(|_| call("shell", json!("not an object"))));
    Outcome::of(&mut eval_run(&workspace, &server, &["--max-steps", "3", "--match-expected"])).exits(0);
    assert_eq!(trial(&workspace, "1", "baseline")["steps"].as_array().unwrap().len(), 3);
    assert_eq!(scores(&workspace, "correctness"), json!([[0.0, 0.0]]));
}

#[test]
fn malformed_judge_output_is_null_and_is_judged_again_without_a_new_trial() {
    let replies = ["Looks fine!", r#"{"correct": 7}"#, r#"{"correct": "yes""#, r#"{"correct": null}"#];
    let asked = AtomicUsize::new(0);
    let (server, is_mended) =
        mendable(move |chat| (!chat.is_agent()).then(|| say(replies[asked.fetch_add(1, SeqCst)])));
    let workspace = fruit_cases(1);
    Outcome::of(&mut eval_run(&workspace, &server, &[]))
        .exits(3)
        .says("the judge failed")
        .says("2 not graded");
    assert_eq!(scores(&workspace, "correctness"), json!([[null, null]]));
    assert_eq!(scores(&workspace, "security"), json!([[100.0, 100.0]]));

    is_mended.store(true, SeqCst);
    Outcome::of(&mut eval_run(&workspace, &server, &[])).exits(0);
    assert_eq!((scores(&workspace, "correctness"), agent_calls(&server)), (json!([[100.0, 100.0]]), 2));
}

#[test]
fn a_judge_that_skips_an_assertion_is_asked_once_more() {
    let server = model(|chat| match (chat.is_agent(), chat.0["messages"].as_array().unwrap().len()) {
        (true, _) => say("plum"),
        (false, 2) => say(json!({"correct": "no", "assertions": [true]})),
        (false, _) => say(json!({"correct": "Partly", "assertions": [true, false]})),
    });
    let workspace =
        with_cases(json!([{"prompt": "Which?", "expected_output": "plum", "assertions": ["a", "b"]}]));
    Outcome::of(&mut eval_run(&workspace, &server, &[])).exits(0);
    assert_eq!(scores(&workspace, "correctness"), json!([[50.0, 50.0]]));
    assert_eq!(scores(&workspace, "effectiveness"), json!([[50.0, 50.0]]));
}

#[test]
fn a_killed_run_resumes_without_repeating_a_finished_trial() {
    let (server, is_mended) = mendable(|chat| (chat.user() == "Fruit 3?").then(hang));
    let workspace = fruit_cases(4);
    let temp = workspace.write("temp/.keep", "").path("temp");
    let mut command = eval_run(&workspace, &server, &["--jobs", "1"]);
    let mut child = command.env("TMPDIR", &temp).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| agent_calls(&server) == 5);
    child.kill().unwrap();
    child.wait().unwrap();

    is_mended.store(true, SeqCst);
    Outcome::of(eval_run(&workspace, &server, &[]).env("TMPDIR", &temp))
        .exits(0)
        .says("4 from an earlier start");
    assert_eq!(agent_calls(&server), 5 + 4);
    assert_eq!(scores(&workspace, "correctness"), json!(vec![[100.0, 100.0]; 4]));
    let left = std::fs::read_dir(temp).unwrap().flatten();
    assert_eq!(left.filter(|entry| entry.path().join("workspace").exists()).count(), 0);
}
