//! Secrets and personal paths that are known by how they look, wherever they stand.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Spans, caseless, groups};
use crate::text::long_runs;

/// Shorter runs are too often words or identifiers.
const SHORTEST_TOKEN: usize = 16;
/// Enough of a token to tell its kind.
const SHOWN_BYTES: usize = 4;

static PATHS_AND_LOGINS: LazyLock<Regex> = LazyLock::new(|| {
    caseless(r#"://[^\s/:@"']*:([^\s/"']+)@|(?:/home/|/users/|:\\+users\\+)([\w-][\w.-]*)"#)
});

pub(super) fn find_tokens(text: &str, spans: &mut Spans) {
    let bytes = text.as_bytes();
    let runs = long_runs(bytes, SHORTEST_TOKEN, |byte| {
        byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'_' | b'-')
    });
    spans.extend(
        runs.filter(|run| looks_random(&bytes[run.clone()])).map(|run| run.start + SHOWN_BYTES..run.end),
    );
}

pub(super) fn find_paths_and_logins(text: &str, spans: &mut Spans) {
    if memchr::memchr2(b'/', b'\\', text.as_bytes()).is_some() {
        spans.extend(groups(&PATHS_AND_LOGINS, text));
    }
}

/// Whether a run looks drawn at random rather than written as words.
pub fn looks_random(token: &[u8]) -> bool {
    let switches = |text: &[u8]| {
        let is_switch = |pair: &&[u8]| match (pair[0], pair[1]) {
            (b'0'..=b'9', next) => next.is_ascii_alphabetic(),
            (b'a'..=b'z', next) => next.is_ascii_digit() || next.is_ascii_uppercase(),
            (b'A'..=b'Z', next) => next.is_ascii_digit(),
            _ => false,
        };
        text.windows(2).filter(is_switch).count()
    };
    let is_random_part = |part: &[u8]| {
        let capitals = part.iter().filter(|byte| byte.is_ascii_uppercase()).count();
        let has_digits = part.iter().filter(|byte| byte.is_ascii_digit()).count() >= 2;
        // No word is this long; names in camel case have few capitals and fewer digits.
        (part.len() >= 20 && (capitals == 0 || capitals * 3 >= part.len()))
            || (part.len() >= SHORTEST_TOKEN && has_digits && switches(part) >= 3)
    };
    switches(token) * 4 >= token.len()
        || token.split(|byte| !byte.is_ascii_alphanumeric()).any(is_random_part)
}
