//! Where a value ends, and whether it is a secret or only stands for one.

use std::ops::Range;

use super::labels::{Strength, is_kind_of_key, is_label_word, parts};
use super::{ahead, is_among, looks_random};

const LONGEST_VALUE: usize = 512;
const SHORTEST_SECRET: usize = 3;

/// How surely what stands in a place is a value, and not the next word of a sentence.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    /// After `=` or a flag, or inside a tag.
    Assigned,
    /// As `Assigned`, but a bare name there may be a variable of the program.
    Expression,
    /// After a colon or "is", or in a table's cell.
    Stated,
    /// Only next to the label.
    Beside,
}

/// What stands after a label in schemas, forms and signatures.
const TYPES: &str = "any bool boolean bytes false int integer nil none null number object optional required str string \
                     text true undefined value yes off env basic bearer oauth secretstr securestring varchar await async new \
                     read write inherit include omit";
/// Words that carry a sentence on.
const LINKS: &str = "a an and are as at be but by can for from if in into is it its may must no not of on or should so \
                     than that the their then this to unless until use via was when which while will with without \
                     de del el en es la los para por que un una y der die das und ist le les est et";
/// What is said of a password, or of the option that takes it.
const REMARKS: &str = "also always argument auth bad blank correct default empty field flag given good here hidden incorrect \
                       input invalid kept known login long manager never now ok one only option parameter present \
                       prompt public read reset safe same secure see sent set short shown still strong such too \
                       unique unknown unset valid variable weak what written wrong you your";

/// Where programs keep their settings.
const OBJECTS: &str = "self this args config settings options env environ os process req request var vars";
const ENCLOSURES: [[char; 2]; 6] = [['<', '>'], ['{', '}'], ['[', ']'], ['(', ')'], ['%', '%'], ['+', '+']];
const TEMPLATE_MARKS: [&str; 12] =
    ["$(", "${", "{{", "%(", "#{", "<%", "...", "…", "***", "xxxx", "XXXX", "://"];

pub(super) struct Value<'a> {
    pub span: Range<usize>,
    text: &'a str,
    is_quoted: bool,
    /// Past its closing quote.
    pub end: usize,
    /// What follows `end`.
    pub rest: &'a str,
}

impl<'a> Value<'a> {
    /// The quoted text or the word that starts at `at`.
    pub fn at(text: &'a str, at: usize) -> Option<Self> {
        let window = ahead(text, at, LONGEST_VALUE);
        let quotes = [
            ("\\\"", "\\\""),
            ("\"", "\""),
            ("'", "'"),
            ("`", "`"),
            ("“", "”"),
            ("‘", "’"),
            ("「", "」"),
            ("«", "»"),
            ("&quot;", "&quot;"),
        ];
        let Some((opening, closing)) = quotes.into_iter().find(|(opening, _)| window.starts_with(opening))
        else {
            return Self::new(text, at..at + word_length(window), None);
        };
        let inside = &window[opening.len()..];
        if inside.starts_with(opening) {
            // A triple quote, or a code span of two backticks.
            let extra = inside.len() - inside.trim_start_matches(opening).len();
            let is_empty = extra == opening.len() && opening != "`";
            return if is_empty || extra > 2 * opening.len() { None } else { Self::at(text, at + extra) };
        }
        // The quote closes the string that holds the label.
        if inside.starts_with([' ', ')', ',', ';', '\n', ']', '}']) {
            return None;
        }
        let line = inside.split('\n').next().unwrap_or_default();
        let end = line.match_indices(closing).map(|(end, _)| end).find(|end| !line[..*end].ends_with('\\'));
        let start = at + opening.len();
        match end {
            Some(end) => Self::new(text, start..start + end, Some(closing)),
            None => Self::new(text, start..start + word_length(line), None),
        }
    }

    /// All of `span`, as if it were quoted.
    pub fn whole(text: &'a str, span: Range<usize>) -> Option<Self> {
        Self::new(text, span, Some(""))
    }

    fn new(text: &'a str, span: Range<usize>, closing: Option<&str>) -> Option<Self> {
        let end = span.end + closing.map_or(0, str::len);
        let rest = ahead(text, end, LONGEST_VALUE);
        (!span.is_empty()).then(|| Self {
            text: &text[span.clone()],
            span,
            is_quoted: closing.is_some(),
            end,
            rest,
        })
    }

    pub fn as_str(&self) -> &'a str {
        self.text
    }

    pub fn is_quoted(&self) -> bool {
        self.is_quoted
    }

    pub fn is_secret(&self, strength: Strength, place: Place) -> bool {
        let text = self.text;
        let is_cut_short = strength < Strength::Password && self.rest.starts_with("..");
        let is_syntax = place == Place::Beside && (text.contains(['=', '>', '/']) || text.starts_with('}'));
        if text.len() < SHORTEST_SECRET || is_cut_short || is_syntax || self.stands_for_a_value(place) {
            return false;
        }
        let is_number = !text.contains(char::is_alphabetic);
        let is_phrase = text.contains(' ');
        let is_sentence = || text.starts_with(char::is_uppercase) || text.split(' ').any(is_common_word);
        match (strength, place) {
            (Strength::Hint, Place::Stated | Place::Beside) if !self.is_quoted && !self.ends_clause() => {
                false
            }
            (Strength::Hint, _) | (Strength::Key, Place::Beside) => {
                text.len() >= 8 && text.is_ascii() && !is_number && !is_phrase && is_odd(text)
            }
            (Strength::Key, _) if (is_phrase && is_sentence()) || (is_number && text.len() < 6) => false,
            (_, Place::Assigned | Place::Expression) => self.is_quoted || !is_common_word(text),
            (Strength::Key, Place::Stated) => is_odd(text) && text.len() >= 6,
            (Strength::Password, Place::Beside) => {
                !is_phrase && text.len() >= 6 && (is_odd(text) || self.is_quoted)
            }
            (Strength::Password, Place::Stated) if self.is_quoted => true,
            (Strength::Password, Place::Stated) if is_odd(text) => text.len() >= 4,
            (Strength::Password, Place::Stated) => {
                let is_inflected =
                    ["ed", "ing", "ly", "ble", "ive"].iter().any(|ending| text.ends_with(ending));
                text.is_ascii() && !is_common_word(text) && !is_inflected && self.ends_clause()
            }
        }
    }

    fn ends_clause(&self) -> bool {
        let next = self.rest.trim_start_matches(' ');
        let word = next.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
        word.is_empty() || is_among("and but for on so then unless until when y", word)
    }

    /// A variable, a call, a path, a type or a placeholder. None of them is masked: a reader needs to
    /// see where a secret comes from, and a command must not be able to hide there.
    fn stands_for_a_value(&self, place: Place) -> bool {
        let text = self.text.trim_matches(['"', '\'']);
        let has_digit = text.contains(|c: char| c.is_ascii_digit());
        let is_one_case = !text.contains(char::is_lowercase) || !text.contains(char::is_uppercase);
        let is_variable =
            text.strip_prefix('$').is_some_and(|name| is_name(name) && (is_one_case || !has_digit));
        let is_enclosed = ENCLOSURES
            .iter()
            .any(|[opening, closing]| text.starts_with(*opening) && text.ends_with(*closing));
        let is_template = TEMPLATE_MARKS.iter().any(|mark| text.contains(mark))
            || text.ends_with("_xxx")
            || text.ends_with("-xxx");
        let is_path = ["./", "../", "~/"].iter().any(|start| text.starts_with(start))
            || (text.starts_with('/') && is_name(text) && (text[1..].contains('/') || !has_digit));
        let is_blank = !text.contains(|c: char| c.is_alphanumeric() && !matches!(c, 'x' | 'X'));
        let is_command = text.contains(' ')
            && ["| ", " $", "\"$", " -", "&& ", " >"].iter().any(|mark| text.contains(mark));
        let is_choice = text.contains('|')
            && text.split('|').any(is_common_word)
            && text.split('|').all(|choice| is_name(choice.trim_end_matches(']')));
        is_variable
            || is_command
            || is_enclosed
            || is_template
            || is_path
            || is_blank
            || is_among(TYPES, text.trim_end_matches('!'))
            || (!self.is_quoted && self.is_code(place))
            || is_choice
            || (!has_digit && self.names_itself(place))
    }

    /// The next flag, a call, or a member of an object.
    fn is_code(&self, place: Place) -> bool {
        let text = self.text;
        let head = text.split(['(', '[', '<']).next().unwrap_or_default().trim_end_matches('!');
        let is_bracketed = head.is_empty() && !(is_odd(text) && text[1..].starts_with(char::is_alphabetic));
        let is_flag = text.starts_with("--") || (text.starts_with(['-', '\\']) && !is_odd(text));
        let is_call =
            text[head.len()..].starts_with(['(', '[', '<']) && (!is_odd(head) || head.contains(['_', '.']));
        let is_member = head.contains(['.', ':'])
            && !is_odd(head)
            && (place == Place::Expression
                || parts(head).any(|part| is_label_word(part) || is_among(OBJECTS, part)));
        is_bracketed || is_flag || (!head.is_empty() && is_name(head) && (is_call || is_member))
    }

    /// `YOUR_KEY`, `api-key-here`, `newPassword`, "Enter the password".
    fn names_itself(&self, place: Place) -> bool {
        let (text, words) = (self.text, || parts(self.text));
        let is_filler = |word| {
            is_label_word(word) || is_kind_of_key(word) || is_among("my the a new old user db some", word)
        };
        let is_variable = !self.is_quoted
            && place == Place::Expression
            && text.starts_with(char::is_lowercase)
            && !text.contains('-');
        let is_about_one = text.contains(' ') && words().any(|word| is_label_word(word) && word != "secret");
        let lower = text.to_lowercase();
        ["your", "你的", "您的", "あなたの", "ваш"].iter().any(|your| lower.starts_with(your))
            || words().any(|word| is_among("your here aqui placeholder redacted", word))
            || (text.contains('_') && !text.contains(|c: char| !c.is_ascii_uppercase() && c != '_'))
            || is_about_one
            // "secret" alone is too often the real one.
            || (words().any(is_label_word) && (is_variable || (text != "secret" && words().all(is_filler))))
    }
}

fn is_name(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.:/?".contains(&byte))
}

/// Up to a space, a quote, the next field of a query or a connection string, or text in another script.
fn word_length(window: &str) -> usize {
    let is_wide = |c: char| c >= '\u{2000}';
    let starts_narrow = !window.starts_with(is_wide);
    let ends = |(at, c): &(usize, char)| {
        let after = &window[at + c.len_utf8()..];
        let starts_field = || {
            after.trim_start_matches(|c: char| c.is_ascii_alphabetic() || "_- ".contains(c)).starts_with('=')
        };
        c.is_whitespace()
            || matches!(c, '"' | '\'' | '`')
            || (is_wide(*c) && (starts_narrow || !c.is_alphanumeric()))
            || (matches!(c, '&' | ';' | ',') && (after.starts_with('&') || starts_field()))
            || (*c == '<' && (after.starts_with('/') || after.starts_with("br")))
            || (*c == '\\' && after.starts_with(['n', '"']))
    };
    let end = window.char_indices().find(ends).map_or(window.len(), |(at, _)| at);
    let word = window[..end].trim_end_matches("**");
    let word = word.trim_end_matches(['.', ',', ';', ':', ')', '|', '\\', '?']);
    // A closing bracket is the value's own only if it opened one.
    if word.contains(['{', '[']) { word } else { word.trim_end_matches(['}', ']', ',']) }.len()
}

/// Unlike a word or a name: it has a digit or a symbol, or looks random.
fn is_odd(text: &str) -> bool {
    let is_symbol = |c: char| "!@#$%^&*+=~".contains(c);
    text.contains(|c: char| c.is_ascii_digit())
        || text.trim_end_matches(['!', '*']).contains(is_symbol)
        || (text.len() >= 8 && text.is_ascii() && looks_random(text.as_bytes()))
}

pub(super) fn is_common_word(word: &str) -> bool {
    [LINKS, REMARKS, TYPES].iter().any(|list| is_among(list, word))
}

/// The value at `at`, if it is a secret.
pub(super) fn secret_at(text: &str, at: usize, strength: Strength, place: Place) -> Option<Range<usize>> {
    Value::at(text, at).filter(|value| value.is_secret(strength, place)).map(|value| value.span)
}
