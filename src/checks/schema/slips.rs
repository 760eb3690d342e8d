//! Slips of typing in front matter. They are found by its lines, since YAML loses or refuses them.

use std::ops::Range;

use super::known_fields::is_known;
use crate::skill::front_matter_range;
use crate::text::is_odd_space;

/// The fields that hold sentences, where a `#` is more often text than a comment.
const PROSE_FIELDS: [&str; 3] = ["description", "when_to_use", "compatibility"];

/// A top-level field, with the indented lines that follow it.
pub struct Field<'a> {
    pub key: &'a str,
    pub start: usize,
    /// Without the space around it.
    pub value: Range<usize>,
    text: &'a str,
}

/// `text` is a whole SKILL.md, with either kind of line ending.
pub fn fields(text: &str) -> Vec<Field<'_>> {
    let Some((yaml, _)) = front_matter_range(text) else { return Vec::new() };
    let (mut fields, mut start, mut is_open) = (Vec::<Field>::new(), yaml.start, false);
    for line in text[yaml].split_inclusive('\n') {
        let end = start + line.trim_end().len();
        if line.starts_with(char::is_whitespace) {
            if let Some(last) = fields.last_mut().filter(|_| is_open && end > start) {
                last.value.end = end;
            }
        } else {
            let parts = line.split_once(':').filter(|_| line.starts_with(char::is_alphanumeric));
            is_open = parts.is_some();
            fields.extend(parts.map(|(key, rest)| {
                let value = (start + line.len() - rest.trim_start().len()).min(end)..end;
                Field { key: key.trim_end(), start, value, text }
            }));
        }
        start += line.len();
    }
    fields
}

impl<'a> Field<'a> {
    pub fn typed(&self) -> &'a str {
        &self.text[self.value.clone()]
    }

    /// Whether other fields or a list lie under it, rather than text.
    fn is_collection(&self) -> bool {
        self.typed().starts_with(char::is_whitespace) && !PROSE_FIELDS.contains(&self.key)
    }

    /// Its value if that is text with no quotes, less a comment that was plainly meant as one.
    pub fn bare_text(&self) -> Option<Range<usize>> {
        let typed = self.typed().trim_start();
        let is_spaced = self.text[..self.value.end - typed.len()].ends_with(char::is_whitespace);
        let is_marked = typed.starts_with(['"', '\'', '[', '{', '|', '>', '&', '*', '!', '#', '-']);
        // A field that is indented by mistake must not be swallowed.
        let holds_field = self.typed().lines().skip(1).any(|line| {
            line.trim().split_once(':').is_some_and(|(key, _)| is_known(key)) || line.trim().starts_with('#')
        });
        if typed.is_empty() || !is_spaced || is_marked || holds_field || self.is_collection() {
            return None;
        }
        let is_comment = |at: &usize| {
            let is_set_apart =
                typed[..*at].ends_with([' ', '\t', '.', '。']) && typed[at + 2..].starts_with(' ');
            is_set_apart || !PROSE_FIELDS.contains(&self.key)
        };
        let comment = typed.match_indices(" #").map(|(at, _)| at).find(is_comment);
        let start = self.value.end - typed.len();
        Some(start..start + typed[..comment.unwrap_or(typed.len())].trim_end().len())
    }

    /// Where a `#` makes YAML drop the rest of a sentence.
    pub fn cut(&self) -> Option<usize> {
        self.typed().contains(" #").then_some(())?;
        let bare = self.bare_text()?;
        Some(bare.start + self.text[bare].find(" #")? + 1)
    }
}

/// Each space that is not the plain one, where YAML's own syntax needs that. In a sentence it does no harm.
pub fn odd_spaces(text: &str) -> Vec<(usize, char)> {
    let body = front_matter_range(text).map_or(0, |(_, body)| body);
    if !text[..body].contains(is_odd_space) {
        return Vec::new();
    }
    let fields = fields(text);
    let (mut found, mut start) = (Vec::new(), 0);
    for line in text[..body].split_inclusive('\n') {
        let above = fields[..fields.partition_point(|field| field.start < start)].last();
        let holder = above.filter(|field| start < field.value.end);
        let indent = line.len() - line.trim_start().len();
        let syntax = match holder {
            Some(field) if !field.is_collection() && line.starts_with(' ') => 0,
            Some(field) if !field.is_collection() => indent,
            _ if line[indent..].starts_with('#') => indent,
            _ if line.trim() == "---" || line.starts_with("name:") => line.len(),
            _ => {
                let item = line[indent..].trim_start_matches('-').trim_start();
                let is_key =
                    |key: &str| key.trim_end().chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
                let value =
                    item.split_once(':').filter(|(key, _)| is_key(key)).map_or(item, |(_, value)| value);
                line.len() - value.trim_start().len()
            }
        };
        let odd = line[..syntax].char_indices().filter(|(_, c)| is_odd_space(*c));
        found.extend(odd.map(|(at, space)| (start + at, space)));
        start += line.len();
    }
    found
}
