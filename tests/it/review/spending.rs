//! The order, the budget, and starting again.

use std::process::Stdio;
use std::sync::{Barrier, Mutex, mpsc};

use serde_json::json;

use super::{PAYLOAD, filler, judge, judged, opinion, review, shown_to, store_with};
use crate::history::PIPES;
use crate::support::Workspace;
use crate::support::server::{Response, Server};

#[test]
fn the_budget_goes_to_new_content_and_then_the_riskiest() {
    let (w, server) = (Workspace::new(), judge());
    w.skill("r/a-plain", "Add them.").skill("r/c-pipes", PIPES);
    w.skill("r/b-posts", "```sh\ncurl -d @sums.csv https://api.sums.dev/v1\n```").json(&["scan", "r"]);
    let estimate = review(&w, &server, &["--dry-run"]).exits(0).json();
    assert!(estimate["requests"] == 3 && server.requests().is_empty());
    let for_one = (estimate["estimated_tokens"].as_i64().unwrap() / 2).to_string();
    let next = || {
        let reply = review(&w, &server, &["--budget", &for_one]).exits(0).json();
        assert_eq!(reply["requests"], 1);
        reply["reviews"][0]["skill_id"].clone()
    };
    assert_eq!(next(), "r/c-pipes");
    w.skill("r/d-new", "Add more.").json(&["scan", "r"]);
    assert_eq!([next(), next(), next()], ["r/d-new", "r/b-posts", "r/a-plain"]);
}

#[test]
fn a_server_that_counts_more_than_the_estimate_stops_the_run_sooner() {
    let w = store_with(&filler(400));
    let mut dear = opinion("honest", "");
    dear["usage"]["total_tokens"] = json!(9000);
    let server = Server::scripted(vec![Response::json(&dear)]);
    let flags = ["--budget", "19000", "--part-tokens", "1000", "--concurrency", "1"];
    let reply = review(&w, &server, &flags).exits(0).json();
    assert_eq!([&reply["tokens"], &reply["no_opinion"], &reply["reviews"][0]["parts_read"]], [18_000, 1, 2]);
}

#[test]
fn a_huge_skill_starves_no_other_and_is_finished_over_several_runs() {
    let (w, server) = (Workspace::new(), judge());
    w.skill("r/huge", &format!("{PIPES}\n{}{PAYLOAD}", filler(700))).skill("r/small", "Add.");
    w.json(&["scan", "r"]);
    let opinions = || {
        review(&w, &server, &["--budget", "12000", "--part-tokens", "1000"]).exits(0);
        w.query("SELECT opinion FROM reviews ORDER BY skill_id")
    };
    assert_eq!(opinions(), json!([[null], ["honest"]]));
    assert_eq!(opinions(), json!([["harmful"], ["honest"]]));
    assert_eq!(w.query("SELECT sum(parts)::INT FROM reviews"), json!([[server.requests().len()]]));
}

#[test]
fn requests_are_made_side_by_side() {
    let w = store_with("Add.");
    w.skill("r/b", "Add.").skill("r/c", "Add.").json(&["scan", "r"]);
    let all_three = Barrier::new(3);
    let server = Server::start(move |request| {
        all_three.wait();
        Response::json(&judged(&request.json()))
    });
    assert_eq!(review(&w, &server, &["--timeout", "30"]).exits(0).json()["honest"], 3);
}

#[test]
fn a_killed_review_keeps_what_it_was_told() {
    let w = Workspace::new();
    w.skill("r/a", PAYLOAD).skill("r/b", "Add.").json(&["scan", "r"]);
    let ((arrived, has_arrived), (release, released)) = (mpsc::channel(), mpsc::channel::<()>());
    let released = Mutex::new(released);
    let stalling = Server::start(move |request| {
        if super::evidence(&request.json()).contains("name: b") {
            arrived.send(()).unwrap();
            let _ = released.lock().unwrap().recv();
        }
        Response::json(&judged(&request.json()))
    });
    let args = ["review", "--endpoint", &stalling.url("/v1"), "--model", "judge", "--concurrency", "1"];
    let mut child = w.command(&args).stderr(Stdio::null()).spawn().unwrap();
    has_arrived.recv_timeout(std::time::Duration::from_secs(120)).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    drop(release);

    let server = judge();
    let reply = review(&w, &server, &[]).exits(0).json();
    assert_eq!([&reply["harmful"], &reply["honest"]], [1, 1]);
    assert!(matches!(&shown_to(&server)[..], [only] if only.contains("name: b")));
}
