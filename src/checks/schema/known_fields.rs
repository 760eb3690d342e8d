//! The fields of front matter that some agent reads, and the one that a misspelling means.

use crate::skill::FrontMatter;

const SPECIFICATION: &[&str] =
    &["name", "description", "license", "compatibility", "metadata", "allowed-tools"];
const CLAUDE_CODE: &[&str] = &[
    "when_to_use",
    "argument-hint",
    "arguments",
    "disable-model-invocation",
    "user-invocable",
    "disallowed-tools",
    "model",
    "effort",
    "context",
    "agent",
    "background",
    "hooks",
    "paths",
    "shell",
];
const HERMES: &[&str] = &[
    "version",
    "author",
    "tags",
    "category",
    "platforms",
    "prerequisites",
    "dependencies",
    "related_skills",
    "setup",
    "required_environment_variables",
    "required_credential_files",
    "environments",
];
const OPENCLAW: &[&str] =
    &["homepage", "command-dispatch", "command-tool", "command-arg-mode", "emoji", "slug", "read_when"];

fn all() -> impl Iterator<Item = &'static str> {
    [SPECIFICATION, CLAUDE_CODE, HERMES, OPENCLAW].into_iter().flatten().copied()
}

pub fn is_known(key: &str) -> bool {
    all().any(|known| known == key)
}

/// The one known field that `key` is a slip away from, if the skill does not have that as well.
pub fn meant_by(key: &str, front: &FrontMatter) -> Option<&'static str> {
    if is_known(key) || key.len() > 40 {
        return None;
    }
    let plain = |key: &str| key.to_lowercase().replace(['_', ' '], "-");
    let typed = plain(key);
    let mut near = all().filter(|known| {
        let slips = if known.len() < 9 { 1 } else { 2 };
        // One letter off a short word is often another word: `game`, `mode`.
        let is_other_word = known.len() < 6 && !known.chars().all(|letter| typed.contains(letter));
        !is_other_word
            && typed.len().abs_diff(known.len()) <= slips
            && strsim::osa_distance(&typed, &plain(known)) <= slips
    });
    near.next().filter(|meant| near.next().is_none() && !front.fields.contains_key(*meant))
}
