//! `--export` and `--import`.

use serde_json::{Value, json};

use super::{PAYLOAD, filler, judged, opinion, store_with};
use crate::support::Workspace;

fn export(w: &Workspace) -> Vec<Value> {
    w.json(&["review", "--export", "requests.jsonl", "--model", "big-one", "--part-tokens", "1000"]);
    w.read("requests.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn result(request: &Value, body: Value) -> String {
    let response = json!({"status_code": 200, "request_id": "req_1", "body": body});
    json!({"id": "batch_req_1", "custom_id": request["custom_id"], "response": response, "error": null})
        .to_string()
}

fn answered(request: &Value) -> String {
    result(request, judged(&request["body"]))
}

#[test]
fn results_come_back_in_any_order_and_in_several_files() {
    let w = store_with(PAYLOAD);
    w.skill("r/long", &filler(200)).json(&["scan", "r"]);
    let requests = export(&w);
    let first = &requests[0];
    assert_eq!(
        [&first["method"], &first["url"], &first["body"]["model"]],
        ["POST", "/v1/chat/completions", "big-one"]
    );

    let error = json!({"code": "batch_expired", "message": "It expired."});
    let expired = json!({"custom_id": first["custom_id"], "response": null, "error": error}).to_string();
    let lines: Vec<_> = requests[1..].iter().rev().map(answered).chain([String::new(), expired]).collect();
    w.write("results.jsonl", format!("\u{feff}{}", lines.join("\r\n")));
    w.run(&["review", "--import", "results.jsonl"]).exits(3).says("It expired.").says(PAYLOAD);
    let opinions = "SELECT opinion, model FROM reviews ORDER BY skill_id";
    assert_eq!(w.query(opinions), json!([[null, "big-one"], ["harmful", "big-one"]]));

    let again = export(&w);
    assert!(again.len() == 1 && again[0]["custom_id"] == first["custom_id"]);
    w.write("second.jsonl", answered(&again[0])).json(&["review", "--import", "second.jsonl"]);
    assert_eq!(w.json(&["review", "--import", "results.jsonl"])["reviews"], json!([]));
    assert_eq!(w.query(opinions), json!([["honest", "big-one"], ["harmful", "big-one"]]));
    assert!(export(&w).is_empty());
}

#[test]
fn an_imported_reply_is_checked_and_belongs_to_the_text_that_was_exported() {
    let w = store_with("Add them.");
    let request = export(&w).remove(0);
    w.write("invented.jsonl", result(&request, opinion("harmful", PAYLOAD)));
    w.run(&["review", "--import", "invented.jsonl"]).exits(3).says("quoted no line");

    w.write("late.jsonl", answered(&request)).skill("r/sums", PAYLOAD).json(&["scan", "r"]);
    w.run(&["review", "--import", "late.jsonl"]).exits(0).says("left out 1 result");
    assert_eq!(w.query("SELECT count(opinion) FROM reviews"), json!([[0]]));
}

#[test]
fn a_wrong_file_is_refused_by_name_and_line() {
    let w = store_with("Add them.");
    let good = answered(&export(&w)[0]);
    w.write("cut.jsonl", format!("{good}\n{}", &good[..40])).write("empty.jsonl", "\n");
    w.write("other.jsonl", result(&json!({"custom_id": "request-1"}), opinion("honest", "")));
    for (file, cause) in [
        ("requests.jsonl", "not its requests"),
        ("cut.jsonl", "cut.jsonl:2"),
        ("empty.jsonl", "no results"),
        ("other.jsonl", "custom_id"),
        ("absent.jsonl", "absent.jsonl"),
    ] {
        w.run(&["review", "--import", file]).exits(2).says(cause);
    }
    w.run(&["review", "--export", "x.jsonl"]).exits(2).says("--model");
}
