//! Any HTML file, opened from disk in Chromium.

use std::io::{Read, Seek, Write};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::support::{Outcome, project_file, python};

/// Follows `steps` (the verbs are in `browser.py`) and gives the result of each `text` and `eval`.
/// Fails on any request, dialog, exception or console error.
/// With `ignore_policy`, the page's content security policy cannot cover for a fault in its escaping.
#[track_caller]
pub fn visit(file: &Path, ignore_policy: bool, steps: Value) -> Vec<Value> {
    let mut plan = tempfile::tempfile().unwrap();
    write!(plan, "{}", json!({ "steps": steps, "ignore_policy": ignore_policy })).unwrap();
    plan.rewind().unwrap();
    let seen = Outcome::of(python().arg(project_file("tests/it/history/browser.py")).arg(file).stdin(plan))
        .exits(0)
        .json();
    assert_eq!(seen["problems"], json!([]));
    seen["values"].as_array().unwrap().clone()
}

/// The text in the morning page's compressed blocks.
pub fn unpacked(page: &str) -> String {
    let mut text = String::new();
    for element in page.split("<script type=\"text/plain\"").skip(1) {
        let packed = BASE64_STANDARD.decode(element.split(['>', '<']).nth(1).unwrap()).unwrap();
        flate2::read::GzDecoder::new(&packed[..]).read_to_string(&mut text).unwrap();
    }
    assert!(text.contains("\"id\":["), "the page has no index");
    text
}
