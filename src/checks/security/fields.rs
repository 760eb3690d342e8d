//! What front matter and dependency lists grant or pull in.

use serde_json::Value;

use crate::checks::pass::Pass;
use crate::skill::FrontMatter;

pub fn check_fields(pass: &mut Pass, front: &FrontMatter) {
    let document = pass.document;
    let tools =
        front.list("allowed-tools").join(" ").to_ascii_lowercase().replace(": *", ":*").replace(" *)", ":*)");
    let is_unbounded = |tool: &&str| {
        let scope = tool.strip_prefix("bash(").map(|rest| rest.trim_end_matches([')', '*', ':']));
        matches!(*tool, "*" | "all" | "bash" | "shell")
            || scope.is_some_and(|scope| matches!(scope, "" | "sudo" | "sh" | "bash" | "eval"))
    };
    if let Some(tool) = tools.split_whitespace().find(is_unbounded) {
        pass.hits
            .raise("security/broad-tools", document.field_span("allowed-tools"))
            .saying(format!("`{tool}` lets the skill run any command unasked"));
    }
    if front.get("hooks").is_some_and(has_command) {
        pass.hits.raise("security/hook", document.field_span("hooks"));
    }
}

fn has_command(hooks: &Value) -> bool {
    match hooks {
        Value::Object(fields) => fields.contains_key("command") || fields.values().any(has_command),
        Value::Array(items) => items.iter().any(has_command),
        Value::String(text) => !text.is_empty(),
        _ => false,
    }
}

/// The first requirement that names no exact version.
pub fn check_requirements(pass: &mut Pass) {
    let mut start = 0;
    for line in pass.document.text.split_inclusive('\n') {
        if line.starts_with(char::is_alphabetic) && !line.contains("==") && !line.contains('@') {
            pass.hits.raise("security/unpinned-dependency", start..start + line.trim_end().len());
            return;
        }
        start += line.len();
    }
}
