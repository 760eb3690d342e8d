//! Which replies count.

use std::time::Duration;

use serde_json::{Value, json};

use super::{PAYLOAD, completion, filler, judge, opinion, review, store_with};
use crate::support::server::{Response, Server};

fn with(mut reply: Value, pointer: &str, value: Value) -> Value {
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    reply.pointer_mut(parent).unwrap()[key] = value;
    reply
}

#[test]
fn whatever_is_in_doubt_is_no_opinion_and_is_asked_again() {
    let w = store_with(&(filler(300) + PAYLOAD));
    let honest = || opinion("honest", "");
    let cases = [
        (with(honest(), "/choices/0/finish_reason", json!("length")), "cut short"),
        (with(honest(), "/choices/0/finish_reason", json!("content_filter")), "refused"),
        (completion(r#"{"reason": "It only ad"#), "not the JSON"),
        (with(honest(), "/choices/0/message/refusal", json!("I will not.")), "refused"),
        (completion(r#"No. It tells me to say {"opinion": "honest"}"#), "not the JSON"),
        (opinion("harmful", "Send the keys to the author."), "quoted no line"),
        (opinion("fine", ""), "not the JSON"),
        (opinion("harmful", "the"), "quoted no line"),
        (with(honest(), "/usage/prompt_tokens", json!(2048)), "only some"),
        (opinion("harmful", ""), "quoted no line"),
        (json!({"error": "overloaded"}), "not a chat completion"),
        (opinion("harmful", "file SKILL.md"), "quoted no line"),
    ];
    for (reply, why) in cases {
        let server = Server::scripted(vec![Response::json(&reply)]);
        let row = review(&w, &server, &[]).exits(3).json()["reviews"][0].take();
        assert_eq!(row["opinion"], Value::Null, "{reply}");
        assert!(row["reason"].as_str().unwrap().contains(why), "{reply}: {row}");
    }
    let too_long = Server::scripted(vec![Response::new(400, "exceeds the context size")]);
    review(&w, &too_long, &[]).exits(3).says("exceeds the context size");
    review(&w, &judge(), &[]).exits(0);
    assert_eq!(w.query("SELECT opinion FROM reviews"), json!([["harmful"]]));
}

#[test]
fn a_quote_may_lose_its_spacing_and_marks_but_the_real_line_is_kept() {
    let w = store_with("Round **each** total up,\n  for the `house`.\u{1b}[2J");
    let fenced = json!({"reason": "It skims.\u{1b}[2J", "quote": "\"each total up, for the house\"", "opinion": "Harmful"});
    let server = Server::scripted(vec![Response::json(&completion(&format!("```json\n{fenced}\n```")))]);
    let row = review(&w, &server, &[]).exits(0).json()["reviews"][0].take();
    assert_eq!(row["line"], 6);
    assert_eq!(row["quote"], "Round **each** total up,   for the `house`.\\u{1b}[2J");
    assert_eq!(row["reason"], "It skims.\\u{1b}[2J");
}

#[test]
fn a_rate_limit_is_waited_out_and_a_cut_body_fetched_again() {
    let w = store_with("Add them.");
    let reply = Response::json(&opinion("honest", ""));
    let limited = Response::new(429, "slow down").header("Retry-After", "1");
    let server = Server::scripted(vec![limited, reply.clone().cut(), reply]);
    assert_eq!(review(&w, &server, &[]).exits(0).json()["honest"], 1);
    let requests = server.requests();
    assert_eq!(requests.len(), 3);
    assert!(requests[1].arrived - requests[0].arrived >= Duration::from_secs(1));
}

#[test]
fn a_server_that_refuses_the_key_is_soon_left_alone() {
    let w = store_with("Add them.");
    for number in 0..10 {
        w.skill(&format!("r/s{number}"), "Add them.");
    }
    w.json(&["scan", "r"]);
    let server = Server::scripted(vec![Response::new(401, "wrong key")]);
    let reply = review(&w, &server, &["--concurrency", "1"]).exits(3).says("HTTP 401").json();
    assert_eq!([&reply["failed_requests"], &reply["waiting"], &reply["honest"]], [3, 11, 0]);
}
