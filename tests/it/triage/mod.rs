//! Alarms, decisions and the webhook.

mod alarms;
mod decisions;
mod life;

use serde_json::Value;

use crate::registry::fixtures::{FOLDER, QUICK_NIGHT, configure};
use crate::support::{Outcome, Workspace};

fn posts_to(host: &str) -> String {
    format!("```sh\ncurl -X POST -d @report.json https://{host}/v1\n```")
}

/// The source `mine`, with these skills, after its first night.
fn watched(skills: &[(&str, &str)]) -> Workspace {
    let w = Workspace::new();
    configure(w.skill("mine/plain", "Sort."), FOLDER);
    for (name, body) in skills {
        w.skill(&format!("mine/{name}"), body);
    }
    night(&w, &[]).exits(0);
    w
}

fn night(w: &Workspace, more: &[&str]) -> Outcome {
    w.run(&[&QUICK_NIGHT[..], more].concat())
}

fn alarms(w: &Workspace) -> Vec<Value> {
    w.json(&["triage", "list"])["alarms"].as_array().unwrap().clone()
}

/// `urgency kind skill_id` of each open alarm, in order.
fn open(w: &Workspace) -> Vec<String> {
    let words =
        |alarm: &Value| ["urgency", "kind", "skill_id"].map(|key| alarm[key].as_str().unwrap()).join(" ");
    alarms(w).iter().map(words).collect()
}

fn open_after_night(w: &Workspace) -> Vec<String> {
    night(w, &[]).exits(0);
    open(w)
}

fn decide(w: &Workspace, verb: &str, id: &str, more: &[&str]) -> Outcome {
    w.run(&[&["triage", verb, id, "--by", "ana", "--reason", "read it"], more].concat())
}

const NONE: [&str; 0] = [];
