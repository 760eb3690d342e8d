//! Text from a skill stays text: nothing in it moves a cursor or hides from the reader.

use std::borrow::Cow;

/// Characters that take no space and can carry, split or reorder text.
pub fn is_invisible(c: char) -> bool {
    matches!(c,
        '\u{AD}' | '\u{34F}' | '\u{61C}' | '\u{115F}' | '\u{1160}' | '\u{17B4}' | '\u{17B5}'
        | '\u{180B}'..='\u{180F}' | '\u{200B}'..='\u{200F}' | '\u{202A}'..='\u{202E}'
        | '\u{2060}'..='\u{206F}' | '\u{3164}' | '\u{FE00}'..='\u{FE0F}' | '\u{FEFF}' | '\u{FFA0}'
        | '\u{FFF9}'..='\u{FFFB}' | '\u{1D173}'..='\u{1D17A}' | '\u{E0000}'..='\u{E0FFF}')
}

/// Spells out control and invisible characters, and turns line breaks into spaces.
pub fn inert_line(text: &str) -> Cow<'_, str> {
    spell_out(text, ' ')
}

/// Spells out control and invisible characters, and keeps line breaks.
pub fn inert_lines(text: &str) -> Cow<'_, str> {
    spell_out(text, '\n')
}

fn spell_out(text: &str, line_break: char) -> Cow<'_, str> {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    let mut previous = ' ';
    for c in text.chars() {
        // One joiner or selector after a visible non-ASCII character is part of an emoji or a word.
        let is_shaping = matches!(c, '\u{200C}' | '\u{200D}' | '\u{FE0F}')
            && !previous.is_ascii()
            && (!is_invisible(previous) || (previous, c) == ('\u{FE0F}', '\u{200D}'));
        match c {
            '\n' => shown.push(line_break),
            '\t' => shown.push(if line_break == '\n' { '\t' } else { ' ' }),
            _ if is_shaping => shown.push(c),
            _ if c.is_control() || is_invisible(c) || matches!(c, '\u{2028}' | '\u{2029}') => {
                shown.extend(c.escape_unicode());
            }
            _ => shown.push(c),
        }
        previous = c;
    }
    Cow::Owned(shown)
}

/// Escapes what a JSON serialiser leaves raw but a terminal would obey. The value is the same.
pub fn inert_json(json: String) -> String {
    let is_active = |c: char| matches!(c, '\u{7F}'..='\u{9F}' | '\u{2028}' | '\u{2029}') || is_invisible(c);
    if !json.contains(is_active) {
        return json;
    }
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if is_active(c) {
            escaped.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

/// At most `limit` characters, ending in `…` if any were cut.
pub fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    let mut starts = text.char_indices().map(|(at, _)| at).skip(limit.saturating_sub(1));
    match (starts.next(), starts.next()) {
        (Some(cut), Some(_)) => Cow::Owned(format!("{}…", &text[..cut])),
        _ => Cow::Borrowed(text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_invisible_characters_are_spelled_out() {
        assert_eq!(inert_line("a\x1b[2Jb\u{202E}c\nd\u{9b}"), "a\\u{1b}[2Jb\\u{202e}c d\\u{9b}");
        assert_eq!(inert_lines("ig\u{200C}nore\n"), "ig\\u{200c}nore\n");
    }

    #[test]
    fn emoji_and_persian_are_left_alone() {
        for text in ["\u{2764}\u{FE0F}\u{200D}\u{1F525}", "\u{628}\u{200C}\u{647}"] {
            assert_eq!(inert_line(text), text);
        }
    }

    #[test]
    fn shortening_counts_characters() {
        assert_eq!(shorten("日本語です", 5), "日本語です");
        assert_eq!(shorten("日本語です", 4), "日本語…");
    }
}
