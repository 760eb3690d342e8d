//! Spaces that look like the plain one, which no parser takes for it. Word processors and web pages leave them.

pub fn is_odd_space(c: char) -> bool {
    matches!(c, '\u{A0}' | '\u{2000}'..='\u{200A}' | '\u{202F}' | '\u{205F}' | '\u{3000}')
}

pub fn name_of_space(space: char) -> String {
    let kind = if matches!(space, '\u{A0}' | '\u{2007}' | '\u{202F}') { "a no-break" } else { "an unusual" };
    format!("{kind} space (U+{:04X})", u32::from(space))
}

/// To end a parser's complaint about `line` of `text`, counted from 1. Empty if no such space is on it.
pub fn odd_space_hint(text: &str, line: usize) -> String {
    let space =
        text.lines().nth(line.saturating_sub(1)).and_then(|line| line.chars().find(|c| is_odd_space(*c)));
    space.map_or_else(String::new, |space| {
        format!("; the line holds {}: type a plain one", name_of_space(space))
    })
}
