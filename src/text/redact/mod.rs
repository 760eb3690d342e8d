//! Masks secrets and personal paths, whether or not a rule found them: by how they look, and by the
//! place that they hold.

mod commands;
mod fields;
mod labels;
mod names;
mod places;
mod shapes;
mod tables;
#[cfg(test)]
mod tests;
mod values;

use std::borrow::Cow;
use std::ops::Range;

use regex::bytes::{Regex, RegexBuilder};

pub use fields::redact_fields;
pub use names::{real_path, redact_name};
pub use shapes::looks_random;

use super::{inert_line, shorten};

const MASK: &str = "[redacted]";
/// How far outside an excerpt the label of a value inside it may stand.
const LABEL_REACH: usize = 400;

type Spans = Vec<Range<usize>>;

/// One line of a skill's text that is safe to publish. Only this module makes one.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(transparent)]
pub struct Redacted(String);

impl Redacted {
    pub fn new(text: &str) -> Self {
        Self(inert_line(&redact(text)).into_owned())
    }

    /// Cuts after masking: a secret that was cut first might not be recognised.
    pub fn shortened(text: &str, limit: usize) -> Self {
        Self(shorten(&inert_line(&redact(text)), limit).into_owned())
    }

    /// The part `shown` of a whole `text`, in at most `limit` characters, and the column in it of the
    /// offset `hit`. The text around it is read too, since a label may stand there. `known` are the
    /// spans of `text` that rules found to be private.
    pub fn excerpt(
        text: &str,
        shown: Range<usize>,
        hit: usize,
        known: impl IntoIterator<Item = Range<usize>>,
        limit: usize,
    ) -> (Self, u32) {
        let from = text.floor_char_boundary(shown.start.saturating_sub(LABEL_REACH));
        let to = text.ceil_char_boundary(shown.end + LABEL_REACH / 4);
        let mut spans = Spans::new();
        find_by_place(&text[from..to], &mut spans);
        spans.iter_mut().for_each(|span| *span = from + span.start..from + span.end);
        tables::find_in_rows(text, &shown, &mut spans);
        spans.extend(known);
        spans.retain(|span| span.start < shown.end && span.end > shown.start);
        let up_to = |end: usize| {
            let within = spans.iter().filter(|span| span.start < end);
            let within =
                within.map(|span| span.start.saturating_sub(shown.start)..span.end.min(end) - shown.start);
            let masked = mask(&text[shown.start..end], within.collect());
            let mut shaped = Spans::new();
            find_by_shape(&masked, &mut shaped);
            shorten(&inert_line(&mask(&masked, shaped)), limit).into_owned()
        };
        let (excerpt, hit) = (up_to(shown.end), hit.clamp(shown.start, shown.end));
        let lead = &text[shown.start..hit];
        let column =
            if excerpt.starts_with(lead) { lead.chars().count() } else { up_to(hit).chars().count() };
        (Self(excerpt), column as u32 + 1)
    }

    /// Adds a label of the operator's or of ours, which no skill wrote.
    pub fn with_label(self, label: &str) -> Self {
        Self(format!("{}: {}", self.0, inert_line(label)))
    }

    /// Only for reading back a table's cell, which was redacted when it was written.
    pub fn from_table(text: &str) -> Self {
        Self(text.to_owned())
    }

    pub fn into_string(self) -> String {
        self.0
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

fn caseless(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).case_insensitive(true).build().expect("a fixed pattern")
}

/// What each match's one group holds.
fn groups<'a>(regex: &'a Regex, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    // Captures cost an allocation, so look for a match first.
    let captures = regex.is_match(text.as_bytes()).then(|| regex.captures_iter(text.as_bytes()));
    let groups = captures.into_iter().flatten().filter_map(|found| found.iter().skip(1).flatten().next());
    groups.map(|group| text.floor_char_boundary(group.start())..text.ceil_char_boundary(group.end()))
}

/// Masks home folders, passwords in URLs and vendors' keys: enough for our own messages, which name files.
pub fn redact_paths_and_logins(text: &str) -> Cow<'_, str> {
    let mut spans = Spans::new();
    shapes::find_paths_and_logins(text, &mut spans);
    names::find_vendor_keys(text, &mut spans);
    mask(text, spans)
}

/// Masks secrets and home folders, and changes nothing else.
pub fn redact(text: &str) -> Cow<'_, str> {
    mask(text, [shaped_spans(text), password_spans(text)].concat())
}

/// What looks like a token, a login or a home folder.
pub fn shaped_spans(text: &str) -> Vec<Range<usize>> {
    let mut spans = Spans::new();
    find_by_shape(text, &mut spans);
    spans
}

/// The values that stand where a password would.
pub fn password_spans(text: &str) -> Vec<Range<usize>> {
    let mut spans = Spans::new();
    find_by_place(text, &mut spans);
    spans
}

fn find_by_shape(text: &str, spans: &mut Spans) {
    shapes::find_tokens(text, spans);
    shapes::find_paths_and_logins(text, spans);
}

fn find_by_place(text: &str, spans: &mut Spans) {
    for label in labels::find(text) {
        places::find_values(text, &label, spans);
        tables::find_in_column(text, &label, spans);
    }
    commands::find(text, spans);
}

/// Up to `reach` bytes of its line before `at`.
fn line_before(text: &str, at: usize, reach: usize) -> &str {
    let before = &text[text.floor_char_boundary(at.saturating_sub(reach))..at];
    before.rsplit('\n').next().unwrap_or_default()
}

/// Up to `reach` bytes from `at`. Nothing looks further, so the cost stays linear.
fn ahead(text: &str, at: usize, reach: usize) -> &str {
    &text[at..text.ceil_char_boundary(at + reach)]
}

/// Whether `word` is one of the words of `list`, in any letter case.
fn is_among(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|known| known.eq_ignore_ascii_case(word))
}

/// Replaces each span, which may overlap others, with [`MASK`].
pub fn mask(text: &str, mut spans: Vec<Range<usize>>) -> Cow<'_, str> {
    if spans.is_empty() {
        return Cow::Borrowed(text);
    }
    spans.sort_by_key(|span| span.start);
    let mut masked = String::with_capacity(text.len());
    let mut copied = 0;
    for span in spans {
        if span.start >= copied {
            masked.extend([&text[copied..span.start], MASK]);
        }
        copied = copied.max(span.end);
    }
    masked.push_str(&text[copied..]);
    Cow::Owned(masked)
}
