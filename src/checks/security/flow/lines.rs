//! The fallback for code that has no syntax tree: follows `name = ...` from line to line.

use super::{MOST_HOPS, Part, Use};
use crate::text::line_around;

const MOST_LINES: usize = 200;

/// Each later line that uses the value at `focus`, as a use by its first command or call.
pub fn by_lines<'a>(parts: &'a [Part<'a>], start: usize, focus: usize) -> impl Iterator<Item = Use<'a>> {
    let code = parts[start].code;
    let first = line_around(code.text, focus.saturating_sub(code.offset).min(code.text.len()));
    let mut offset = code.offset + first.start;
    let mut names: Vec<&str> = Vec::new();
    code.text[first.start..].split_inclusive('\n').take(MOST_LINES).enumerate().filter_map(
        move |(index, line)| {
            let span = offset..offset + line.trim_end().len();
            offset += line.len();
            let (target, value) = assignment(line).unwrap_or(("", line));
            let mut words = value.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            if index > 0 && !words.any(|word| names.contains(&word)) {
                return None;
            }
            let name = target.split(',').next().and_then(|target| target.rsplit([' ', '$']).next());
            names.extend(name.filter(|name| !name.is_empty() && names.len() < MOST_HOPS));
            let callee = value.trim_start().split([' ', '(']).next().unwrap_or_default();
            let as_login = value.to_ascii_lowercase().contains("header");
            Some(Use {
                part: start,
                callee,
                text: value,
                span,
                as_login,
                as_target: false,
                is_program: false,
                is_piped: false,
                hops: index.min(1),
            })
        },
    )
}

/// The two sides of `name = value` or `name := value`, with or without the spaces.
fn assignment(line: &str) -> Option<(&str, &str)> {
    let is_name = |c: char| c.is_alphanumeric() || "$_,:".contains(c);
    let tight = || line.split_once('=').filter(|(target, _)| target.trim_start().chars().all(is_name));
    let (target, value) = line.split_once(" = ").or_else(|| line.split_once(" := ")).or_else(tight)?;
    Some((target.trim_end_matches(':'), value))
}
