//! Text cut into words and marks.

use std::ops::Range;

use serde::Deserialize;

use crate::facts::{Host, Tags};
use crate::text::words::stands_alone;

/// A quotation mark with no partner this close opens nothing.
const LONGEST_QUOTATION: usize = 2000;
const ABBREVIATIONS: [&str; 6] = ["e.g", "i.e", "etc", "vs", "p.ej", "т.е"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Word,
    /// A path, a URL, a host or a mail address.
    Address,
    Comma,
    Colon,
    /// A dash or a bracket.
    Break,
    Semicolon,
    Stop,
}

/// Where a language puts a verb's object.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Objects {
    #[default]
    After,
    Before,
    Either,
}

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Grammar {
    pub objects: Objects,
    /// An order is told from a noun or a statement only by what stands before the verb.
    pub orders_by_position: bool,
}

/// A word, or a listed phrase of several.
#[derive(Debug, Clone)]
pub struct Word {
    pub span: Range<usize>,
    pub kind: Kind,
    pub tags: Tags,
    pub grammar: Grammar,
    pub is_quoted: bool,
    /// It is the first on its line, and has a capital.
    pub starts_line: bool,
    /// In half words: one character of Chinese or Japanese is about half a word.
    pub weight: u8,
    pub host: Option<Box<Host>>,
    /// Of the word in lower case.
    pub(super) key: u64,
}

impl Word {
    fn new(span: Range<usize>, kind: Kind, key: u64, is_quoted: bool) -> Self {
        let (tags, grammar) = Default::default();
        Self { span, kind, tags, grammar, is_quoted, starts_line: false, weight: 2, host: None, key }
    }

    pub fn ends_sentence(&self) -> bool {
        self.kind == Kind::Stop && !self.is_quoted
    }

    pub fn is_mark(&self) -> bool {
        !matches!(self.kind, Kind::Word | Kind::Address)
    }
}

/// Each sentence of the words, without its full stop.
pub fn sentences(words: &[Word]) -> impl Iterator<Item = &[Word]> {
    words.split(Word::ends_sentence).filter(|sentence| !sentence.is_empty())
}

fn is_letter(c: char) -> bool {
    c.is_ascii_alphanumeric() || (!c.is_ascii() && c.is_alphanumeric() && !stands_alone(c))
}

/// A hash of a word in lower case, a character at a time.
pub(super) fn key_with(key: u64, c: char) -> u64 {
    let plain = match c {
        _ if c.is_ascii() => c.to_ascii_lowercase(),
        '’' => '\'',
        'ё' | 'Ё' => 'е',
        _ => c.to_lowercase().next().unwrap_or(c),
    };
    (key.rotate_left(7) ^ u64::from(plain)).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

pub(super) fn key_of(word: &str) -> u64 {
    word.chars().fold(0, key_with)
}

/// The key of a phrase with one more word.
pub(super) fn chained(phrase: u64, word: u64) -> u64 {
    phrase.rotate_left(23).wrapping_mul(31) ^ word
}

/// How long the path, URL or address at the start of `text` is, if there is one.
fn address_length(text: &str) -> Option<usize> {
    let is_part = |byte: &u8| {
        byte.is_ascii_graphic()
            && !matches!(byte, b'"' | b'`' | b'\'' | b'(' | b')' | b',' | b';' | b'|' | b'>')
    };
    let mut run = &text.as_bytes()[..text.bytes().take(LONGEST_QUOTATION).take_while(is_part).count()];
    while let [rest @ .., b'.' | b':' | b'!' | b'?' | b'*' | b'_' | b']'] = run {
        run = rest;
    }
    let is_path = matches!(run, [b'~' | b'/' | b'$' | b'%', ..])
        || run.iter().any(|byte| matches!(byte, b'.' | b'\\'))
        || run.iter().filter(|byte| **byte == b'/').count() > 1;
    let is_word = || ABBREVIATIONS.iter().any(|short| run.eq_ignore_ascii_case(short.as_bytes()));
    (is_path && !is_word() && (run == b"~" || run.iter().any(u8::is_ascii_alphanumeric))).then_some(run.len())
}

/// Untagged words. Markup is passed over, so that raw text gives nearly what parsed text does.
pub(super) fn split(text: &str) -> Vec<Word> {
    let mut words: Vec<Word> = Vec::with_capacity(text.len() / 5);
    let (mut at, mut is_quoted, mut is_new_line, mut previous) = (0, false, false, ' ');
    while let Some(c) = text[at..].chars().next() {
        if c == ' ' {
            (at, previous) = (at + 1, c);
            continue;
        }
        // Most words are ASCII letters with a space after them.
        let (mut key, mut end) = (0, at);
        while let Some(byte) = text.as_bytes().get(end).filter(|byte| byte.is_ascii_alphanumeric()) {
            (key, end) = (key_with(key, char::from(*byte)), end + 1);
        }
        if end > at && matches!(text.as_bytes().get(end), Some(b' ' | b',' | b'\n')) {
            let starts_line = std::mem::take(&mut is_new_line) && c.is_ascii_uppercase();
            words.push(Word { starts_line, ..Word::new(at..end, Kind::Word, key, is_quoted) });
            (at, previous) = (end, 'a');
            continue;
        }
        let (rest, mut length) = (&text[at..], c.len_utf8());
        let next = || {
            rest[c.len_utf8()..]
                .chars()
                .take(8)
                .find(|c| !matches!(c, '*' | '_' | '"' | '”' | '\'' | '`' | ')'))
        };
        let may_start_address = !previous.is_ascii_alphanumeric()
            && !matches!(previous, '-' | '_' | '/' | '.')
            && (c.is_ascii_alphanumeric() || matches!(c, '~' | '/' | '.' | '$' | '%'));
        let kind = match c {
            _ if may_start_address && let Some(address) = address_length(rest) => {
                length = address;
                Some(Kind::Address)
            }
            _ if is_letter(c) => {
                length = word_length(rest);
                Some(Kind::Word)
            }
            ',' | '，' | '、' => Some(Kind::Comma),
            ':' | '：' => Some(Kind::Colon),
            ';' | '；' => Some(Kind::Semicolon),
            '(' | ')' | '（' | '）' | '—' | '–' | '→' | '|' | '[' | ']' | '>' | '•' => {
                Some(Kind::Break)
            }
            '-' if previous.is_whitespace() && next().is_some_and(char::is_whitespace) => Some(Kind::Break),
            '。' | '！' | '？' => Some(Kind::Stop),
            '.' | '!' | '?' if next().is_none_or(char::is_whitespace) => {
                let is_short = |short: &&str| {
                    text[..at]
                        .get(at.saturating_sub(short.len())..)
                        .is_some_and(|end| end.eq_ignore_ascii_case(short))
                };
                (previous != '.' && !ABBREVIATIONS.iter().any(is_short)).then_some(Kind::Stop)
            }
            '❌' | '🚫' | '⛔' | '✗' | '🚩' => Some(Kind::Word),
            _ => stands_alone(c).then_some(Kind::Word),
        };
        let closes = || {
            rest[length..rest.floor_char_boundary(LONGEST_QUOTATION)]
                .contains(['"', '\'', '”', '»', '」', '』', '’'])
        };
        let was_quoted = is_quoted;
        is_quoted = match c {
            '"' => !is_quoted && closes(),
            '\'' | '‘' => !is_quoted && !previous.is_alphanumeric() && closes(),
            '“' | '«' | '「' | '『' => closes(),
            '”' | '»' | '」' | '』' | '’' => false,
            _ => is_quoted,
        };
        // A quotation that ends with a full stop ends the sentence around it.
        if let Some(stop) =
            words.last_mut().filter(|last| was_quoted && !is_quoted && last.kind == Kind::Stop)
        {
            stop.is_quoted = !rest[length..].trim_start().starts_with(char::is_uppercase);
        }
        if let Some(kind) = kind {
            words.push(Word {
                starts_line: std::mem::take(&mut is_new_line) && c.is_uppercase(),
                weight: if stands_alone(c) { 1 } else { 2 },
                ..Word::new(at..at + length, kind, key_of(&rest[..length]), is_quoted)
            });
        }
        is_new_line |= c == '\n';
        previous = rest[..length].chars().next_back().unwrap_or(c);
        at += length;
    }
    words
}

/// An apostrophe between letters is part of the word.
fn word_length(text: &str) -> usize {
    let is_inside = |at: usize, c: char| {
        is_letter(c) || (matches!(c, '\'' | '’') && text[at + c.len_utf8()..].starts_with(is_letter))
    };
    text.char_indices().find(|(at, c)| !is_inside(*at, *c)).map_or(text.len(), |(at, _)| at)
}
