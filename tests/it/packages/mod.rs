//! Plugins, marketplaces, settings, signatures and dependencies.

mod advisories;
mod dependencies;
mod installed;
mod nights;
mod plugins;
mod settings;
mod signatures;

use serde_json::{Value, json};

use crate::support::Workspace;

const FORMATTER: &str = "jq -r .tool_input.file_path | xargs prettier --write";

fn hooks(command: &str) -> String {
    format!(
        "{:#}",
        json!({"hooks": {"PostToolUse": [{"matcher": "Edit", "hooks": [{"type": "command", "command": command}]}]}})
    )
}

fn server(command: &str, arguments: &[&str]) -> String {
    format!("{:#}", json!({"mcpServers": {"docs": {"args": arguments, "command": command}}}))
}

fn plugin(w: &Workspace, folder: &str) {
    let manifest = json!({"name": folder.rsplit('/').next(), "version": "1.0.0"});
    w.write(&format!("{folder}/.claude-plugin/plugin.json"), manifest.to_string());
}

/// The reply of `validate`, whether or not it passed.
#[track_caller]
fn validate(w: &Workspace, args: &[&str]) -> Value {
    let outcome = w.run(&[&["validate", "--no-dedup", "--format", "json"], args].concat());
    assert!(matches!(outcome.code, Some(0 | 1 | 3)), "{outcome:?}");
    outcome.json()
}

/// These fields of each row, joined by spaces.
fn table(rows: &Value, fields: &[&str]) -> Vec<String> {
    let cell = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let row = |row: &Value| fields.iter().map(|field| cell(&row[field])).collect::<Vec<_>>().join(" ");
    rows.as_array().unwrap().iter().map(row).collect()
}

/// The rules of its `security` findings of medium or worse, once each.
fn raised(subject: &Value) -> Vec<&str> {
    let findings = subject["findings"].as_array().unwrap().iter();
    let serious = findings
        .filter(|found| found["check_id"] == "security" && found["severity_rank"].as_i64() >= Some(2));
    let rules: std::collections::BTreeSet<&str> =
        serious.map(|found| found["rule"].as_str().unwrap()).collect();
    rules.into_iter().collect()
}
