//! Keys in the names of files and folders. A name is also an id, so only what is surely a secret is
//! masked, and names that differ still differ afterwards.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::labels::{self, Strength};
use super::values::{Place, secret_at};
use super::{MASK, Spans, caseless, groups, looks_random, mask};
use crate::text::long_runs;

const SHORTEST_KEY: usize = 16;
const MARK: &str = "[redacted~";
/// One short of what would be masked as a token when a message quotes the name.
const HASH_DIGITS: usize = 15;

/// A test holds these to the examples of the `secrets` rules.
static VENDOR_KEYS: LazyLock<Regex> = LazyLock::new(|| {
    let keys = [
        r"(?-i:AKIA|ASIA)((?-i:[A-Z0-9]{16}))",
        r"(?-i:AIza|GOCSPX-|dop_v1_|eyJ|SG\.)([\w.-]{28,})",
        r"(?:gh[pousr]|hf|npm|gsk|[sr]k_live|shpat|whsec)_([a-z0-9]{20,})",
        r"(?:github_pat_|glpat-|nvapi-|pplx-|pypi-AgE|xox[abprs]-|sk-(?:ant|proj|or-v1|svcacct)-)([\w-]{20,})",
        r"sk-([a-z0-9]{32,})",
        r"\d{9}:AA([\w-]{33})",
    ];
    caseless(&format!("(?:^|[^a-z0-9])(?:{})", keys.join("|")))
});

pub(super) fn find_vendor_keys(text: &str, spans: &mut Spans) {
    let mut runs = long_runs(text.as_bytes(), SHORTEST_KEY, labels::is_name_byte);
    // Names that are all lower-case words, as most are, cost no search.
    if runs.any(|run| text[run].contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase())) {
        let is_real = |key: &str| {
            looks_random(key.as_bytes())
                && !key.to_ascii_lowercase().contains("example")
                && !key.to_ascii_lowercase().contains("xxxx")
        };
        spans.extend(groups(&VENDOR_KEYS, text).filter(|key| is_real(&text[key.clone()])));
    }
}

/// Masks the keys in each part of a path, and marks that part with a hash of what it was.
pub fn redact_name(path: &str) -> Cow<'_, str> {
    if path.split('/').all(|name| secrets_in(name).is_empty()) {
        return Cow::Borrowed(path);
    }
    let masked = |name: &str| match mask(name, secrets_in(name)) {
        Cow::Owned(masked) => masked.replacen(MASK, &mark_of(name), 1),
        Cow::Borrowed(name) => name.into(),
    };
    Cow::Owned(path.split('/').map(masked).collect::<Vec<_>>().join("/"))
}

/// The file under `root` that a path from [`redact_name`] stands for.
pub fn real_path(root: &Path, masked: &str) -> PathBuf {
    masked.split('/').fold(root.to_owned(), |folder, name| {
        let entries = name.contains(MARK).then(|| std::fs::read_dir(&folder).ok()).flatten();
        let mut paths = entries.into_iter().flatten().flatten().map(|entry| entry.path());
        let is_it = |path: &PathBuf| {
            path.file_name().and_then(|real| real.to_str()).is_some_and(|real| name.contains(&mark_of(real)))
        };
        paths.find(is_it).unwrap_or_else(|| folder.join(name))
    })
}

fn mark_of(name: &str) -> String {
    format!("{MARK}{}]", &blake3::hash(name.as_bytes()).to_hex()[..HASH_DIGITS])
}

fn secrets_in(name: &str) -> Spans {
    let mut spans = Spans::new();
    find_vendor_keys(name, &mut spans);
    // A name that only poses as a masked one must not take that one's id.
    if name.contains('~') {
        spans.extend(name.match_indices(MARK).map(|(at, mark)| at..at + mark.len()));
    }
    for (at, separator) in name.match_indices(['=', '-', '_']) {
        let (value, rest) = (at + 1, &name[at + 1..]);
        let word = &rest[..rest.bytes().take_while(u8::is_ascii_alphanumeric).count()];
        let is_key =
            word.len() >= 20 && word.contains(|c: char| c.is_ascii_digit()) && looks_random(word.as_bytes());
        let strength = (is_key || separator == "=").then(|| labels::strength_of(&name[..at])).flatten();
        match strength.filter(|strength| *strength > Strength::Hint) {
            Some(_) if is_key => spans.push(value..value + word.len()),
            Some(strength) => {
                let stem = name.rsplit_once('.').map(|(stem, _)| stem).filter(|stem| stem.len() > value);
                spans.extend(secret_at(stem.unwrap_or(name), value, strength, Place::Assigned));
            }
            None => {}
        }
    }
    spans
}
