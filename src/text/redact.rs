//! Masks anything shaped like a secret or a personal path, whether or not a rule found it.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::inert_line;
use crate::model::column::{Column, text_array, text_cell};

const MASK: &str = "[redacted]";
/// Shorter runs are too often words or identifiers.
const SHORTEST_TOKEN: usize = 16;

/// One line of a skill's text that is safe to publish. Only this module makes one.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(transparent)]
pub struct Redacted(String);

impl Redacted {
    pub fn new(text: &str) -> Self {
        Self(inert_line(&redact(text)).into_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl std::fmt::Display for Redacted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&self.0)
    }
}

impl Column for Redacted {
    fn data_type() -> arrow_schema::DataType {
        String::data_type()
    }

    fn to_array<'a>(values: impl Iterator<Item = Option<&'a Self>>) -> arrow_array::ArrayRef {
        text_array(values.map(|value| value.map(Self::as_str)))
    }

    fn read(array: &dyn arrow_array::Array, row: usize) -> Option<Self> {
        text_cell(array, row).map(|text| Self(text.to_owned()))
    }
}

/// Each alternative's one group is the part to mask.
static LABELLED: LazyLock<Regex> = LazyLock::new(|| {
    let alternatives = [
        r#"://[^\s/:@"']*:([^\s/@"']+)@"#,
        r#"(?:passw(?:or)?d|pwd|secret|token|api[_-]?key|access[_-]?key)\w*["']?\s*[:=]\s*["']?([^\s"'$<{(\[`][^\s"'`]{5,})"#,
        r#"(?:/home/|/users/|[a-z]:\\+users\\+)([\w.-]+)"#,
    ];
    let pattern = alternatives.join("|");
    RegexBuilder::new(&pattern).unicode(false).case_insensitive(true).build().expect("a fixed pattern")
});

/// Masks home folders and passwords in URLs: enough for our own messages, which name files.
pub fn redact_paths_and_logins(text: &str) -> Cow<'_, str> {
    mask(text, Vec::new())
}

/// Masks secrets and home folders, and changes nothing else.
pub fn redact(text: &str) -> Cow<'_, str> {
    mask(text, random_tokens(text.as_bytes()))
}

fn mask(text: &str, mut spans: Vec<Range<usize>>) -> Cow<'_, str> {
    for found in LABELLED.captures_iter(text.as_bytes()) {
        spans.extend(found.iter().skip(1).flatten().map(|group| group.range()));
    }
    if spans.is_empty() {
        return Cow::Borrowed(text);
    }
    spans.sort_by_key(|span| span.start);
    let mut masked = String::with_capacity(text.len());
    let mut copied = 0;
    for span in spans {
        if span.start >= copied {
            masked.push_str(&text[copied..text.floor_char_boundary(span.start)]);
            masked.push_str(MASK);
        }
        copied = copied.max(text.ceil_char_boundary(span.end));
    }
    masked.push_str(&text[copied..]);
    Cow::Owned(masked)
}

fn random_tokens(text: &[u8]) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    let mut start = 0;
    for token in text.split(|byte| !(byte.is_ascii_alphanumeric() || b"+/_-".contains(byte))) {
        let switches = token.windows(2).filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit());
        if token.len() >= SHORTEST_TOKEN && switches.count() >= 4 {
            spans.push(start + 4..start + token.len());
        }
        start += token.len() + 1;
    }
    spans
}
