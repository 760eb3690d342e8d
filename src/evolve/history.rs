//! What users asked in past sessions, with secrets and personal paths removed.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::disk::read_limited;
use crate::eval::SkillText;
use crate::model::{AtPath, Observer, Result};
use crate::net::chat::content_text;
use crate::text::words::words;
use crate::text::{decode, redact};

const LARGEST_FILE: u64 = 256 << 20;
/// Shorter ones are replies such as "yes, go on"; longer ones are mostly pasted files.
const REQUEST_BYTES: std::ops::RangeInclusive<usize> = 16..=4000;
/// Each costs a call to the model.
const MOST_REQUESTS: usize = 100;

/// A password can be plain words, which no mask finds the end of, so such a request is dropped whole.
static TELLS_A_SECRET: LazyLock<Regex> = LazyLock::new(|| {
    let label = r"pass(?:word|wd|phrase)|secret|token|(?:api|access)[ _-]?key";
    Regex::new(&format!(r#"(?i)(?:{label})\w*["']?(?:\s*[:=]|\s+is\s)|--(?:{label})|PRIVATE KEY-"#))
        .expect("a fixed pattern")
});

/// The requests in the session logs under `paths` that share most words with the skill's description.
pub fn past_requests(paths: &[PathBuf], skill: &SkillText, observer: &dyn Observer) -> Result<Vec<String>> {
    let mut requests = Vec::new();
    for path in paths {
        let before = requests.len();
        for file in log_files(path)? {
            match read_limited(&file, LARGEST_FILE).at_input(&file) {
                Ok(bytes) => collect_from_log(&decode(&bytes), &mut requests),
                Err(error) => observer.warn(&error.to_string()),
            }
        }
        if requests.len() == before {
            return Err("holds no user's message in a form that is known").at_input(path);
        }
    }
    let topic = long_words(&format!("{} {}", skill.name, skill.description));
    let mut seen = HashSet::new();
    // Text that an agent adds to the conversation itself opens with a tag; commands, with a slash.
    let is_task = |request: &&str| {
        REQUEST_BYTES.contains(&request.len())
            && !request.starts_with(['<', '/'])
            && !TELLS_A_SECRET.is_match(request)
    };
    let mut ranked: Vec<(usize, String)> = (requests.iter().map(|request| request.trim()).filter(is_task))
        .map(|request| (long_words(request).intersection(&topic).count(), redact(request).into_owned()))
        .filter(|(shared, request)| *shared > 0 && seen.insert(request.clone()))
        .collect();
    ranked.sort_by_key(|(shared, _)| std::cmp::Reverse(*shared));
    Ok(ranked.into_iter().take(MOST_REQUESTS).map(|(_, request)| request).collect())
}

/// Leaves out short English words, and lets "sorts" meet "sort".
fn long_words(text: &str) -> HashSet<String> {
    let is_telling = |word: &String| word.len() >= 4 || !word.is_ascii();
    words(text).into_iter().filter(is_telling).map(|word| word.chars().take(4).collect()).collect()
}

fn log_files(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.metadata().at_input(path)?.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut files = Vec::new();
    for entry in std::fs::read_dir(path).at_input(path)?.flatten() {
        let (path, is_dir) = (entry.path(), entry.file_type().is_ok_and(|kind| kind.is_dir()));
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        if is_dir {
            files.extend(log_files(&path)?);
        } else if extension == "json" || extension == "jsonl" {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}

fn collect_from_log(text: &str, requests: &mut Vec<String>) {
    match serde_json::from_str(text) {
        Ok(document) => collect(&document, requests),
        // A log that is still being written may end in half a line.
        Err(_) => text.lines().flat_map(serde_json::from_str).for_each(|line| collect(&line, requests)),
    }
}

/// Claude Code, Codex, Hermes and ATIF nest a user's message differently, but mark it in one of these ways.
fn collect(value: &Value, requests: &mut Vec<String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| collect(item, requests)),
        _ if value["isMeta"] == true || value["isSidechain"] == true => {}
        _ if value["role"] == "user" => requests.push(content_text(&value["content"])),
        _ if value["source"] == "user" => requests.push(content_text(&value["message"])),
        _ if value["from"] == "human" => requests.push(content_text(&value["value"])),
        _ if value["display"].is_string() => requests.push(content_text(&value["display"])),
        Value::Object(fields) => {
            let nested =
                ["message", "messages", "payload", "steps", "conversations"].map(|name| fields.get(name));
            nested.into_iter().flatten().for_each(|inner| collect(inner, requests));
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_message_is_found_in_each_agents_log() {
        let logs = [
            r#"{"type": "user", "message": {"role": "user", "content": "Sort it."}}
               {"type": "assistant", "message": {"role": "assistant", "content": "Done."}}
               {"type": "user", "isMeta": true, "message": {"role": "user", "content": "Injected."}}
               {"type": "us"#,
            r#"{"type": "response_item", "payload": {"role": "user", "content": [{"text": "Sort it."}]}}"#,
            r#"{"messages": [{"role": "system", "content": "Hi."}, {"role": "user", "content": "Sort it."}]}"#,
            r#"{"steps": [{"source": "user", "message": "Sort it."}, {"source": "agent", "message": "Done."}]}"#,
        ];
        for log in logs {
            let mut requests = Vec::new();
            collect_from_log(log, &mut requests);
            assert_eq!(requests, ["Sort it."], "{log}");
        }
    }
}
