//! What an opinion does to the alarms.

use serde_json::{Value, json};

use super::{PAYLOAD, judged, store_with};
use crate::history::STEALS;
use crate::history::browser::visit;
use crate::support::Workspace;
use crate::support::server::{Response, Server};

fn alarms(w: &Workspace) -> Vec<Value> {
    w.json(&["triage", "list"])["alarms"].as_array().unwrap().clone()
}

#[test]
fn harmful_opens_an_alarm_and_honest_only_sorts_one_last() {
    let server = Server::start(|request| Response::json(&judged(&request.json())));
    let review = ["review", "--endpoint", &server.url("/v1"), "--model", "judge"];
    let w = store_with(PAYLOAD);
    w.skill("r/a-reviewed", STEALS).json(&["scan", "r"]);
    assert_eq!(alarms(&w).len(), 1);
    w.json(&review);
    w.json(&["report"]);
    let steps = json!([["text", "#alarms"], ["open", "#skill=r/a-reviewed"], ["text", "dl"]]);
    let seen = visit(&w.path("catalog-store/report.html"), false, steps);
    assert!(seen[0].as_str().unwrap().contains("second opinion: honest (judge: "), "{}", seen[0]);
    assert!(seen[1].as_str().unwrap().contains("honest (judge: "), "{}", seen[1]);

    w.skill("r/unreviewed", STEALS).json(&["scan", "r"]);
    let found = alarms(&w);
    let brief = |alarm: &Value| json!([alarm["skill_id"], alarm["kind"], alarm["urgency"], alarm["opinion"]]);
    let expected = json!([
        ["r/unreviewed", "dangerous", "act", null],
        ["r/a-reviewed", "dangerous", "act", "honest"],
        ["r/sums", "opinion", "look", "harmful"],
    ]);
    assert_eq!(found.iter().map(brief).collect::<Value>(), expected);
    assert!(found[2]["lines"][0].as_str().unwrap().contains(PAYLOAD));

    w.skill("r/sums", "Add them.").json(&["scan", "r"]);
    assert_eq!(alarms(&w).len(), 3, "an edit that no model has read clears nothing");
    w.json(&review);
    assert_eq!(alarms(&w).len(), 2);
}
