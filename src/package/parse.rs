//! Settings as agents accept them: JSON, JSON with comments, TOML or YAML.

use std::ops::Range;

use serde_json::Value;

use crate::skill::parse_yaml;

pub const LARGEST_CONFIG: usize = 16 << 20;
const MOST_MISSES: u32 = 200;

/// An error is JSON's, unless the text is plainly something else.
pub fn parse_config(text: &str) -> Result<Value, String> {
    if text.len() > LARGEST_CONFIG {
        return Err(format!("larger than the limit of {} MiB", LARGEST_CONFIG >> 20));
    }
    let parsed = serde_json::from_str(text).or_else(|as_json| {
        let bare = without_comments(text);
        match toml::from_str(text) {
            Ok(value) => Ok(value),
            Err(_) if bare.trim_start().starts_with('{') => {
                parse_yaml(&bare).map_err(|_| as_json.to_string())
            }
            Err(as_toml) => {
                parse_yaml(text).ok().filter(Value::is_object).ok_or(as_toml.message().to_owned())
            }
        }
    })?;
    if parsed.is_object() || parsed.is_array() { Ok(parsed) } else { Err("it is no object".into()) }
}

/// JSON5 with no comments is YAML.
fn without_comments(text: &str) -> String {
    let (mut bare, mut rest) = (String::new(), text);
    while let Some(first) = rest.chars().next() {
        let end_at = |end: &str| rest[2..].find(end).map_or(rest.len(), |at| at + 2 + end.len());
        let (length, is_comment) = match first {
            '/' if rest.starts_with("//") => (end_at("\n"), true),
            '/' if rest.starts_with("/*") => (end_at("*/"), true),
            '"' | '\'' => {
                let mut is_escaped = false;
                let closes = |c: char| {
                    !std::mem::replace(&mut is_escaped, false) && {
                        is_escaped = c == '\\';
                        c == first
                    }
                };
                (rest[1..].find(closes).map_or(rest.len(), |at| at + 2), false)
            }
            _ => (first.len_utf8(), false),
        };
        bare.push_str(if is_comment { "\n" } else { &rest[..length] });
        rest = &rest[length..];
    }
    bare
}

/// Finds where parsed keys and values are written, given in about the order of the text.
#[derive(Clone)]
pub struct Finder<'a> {
    text: &'a str,
    at: usize,
    misses: u32,
}

impl<'a> Finder<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0, misses: 0 }
    }

    /// The span of the first stretch of `value` that needs no escape. Failing that, the last place found.
    pub fn seek(&mut self, value: &str) -> Range<usize> {
        let mut stretches = value.split(|c: char| c.is_control() || "\"'\\".contains(c));
        let Some(stretch) =
            stretches.find(|stretch| !stretch.is_empty()).filter(|_| self.misses < MOST_MISSES)
        else {
            return self.at..self.at;
        };
        let find = |from: usize| {
            Some(from + memchr::memmem::find(&self.text.as_bytes()[from..], stretch.as_bytes())?)
        };
        let ahead = find(self.at);
        let found = ahead.or_else(|| find(0));
        self.misses += u32::from(ahead.is_none());
        let span = found.map_or(self.at..self.at, |start| start..start + stretch.len());
        self.at = span.end;
        span
    }
}
