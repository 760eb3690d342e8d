//! `unicode`: characters that hide text from a reader, or make it look like other text.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

use super::pass::Pass;
use crate::facts::Limit;
use crate::text::{is_invisible, is_odd_space, line_around};

const TAG_BASE: u32 = 0xE0000;

/// Text that reads one way to a model and another to a pattern or a person.
pub enum Disguise {
    /// Invisible characters that spell this.
    Spelled(Range<usize>, String),
    /// A word with invisible or look-alike characters in it.
    Word(Range<usize>),
}

pub(super) fn check(pass: &mut Pass) -> Vec<Disguise> {
    let text = pass.document.text;
    check_escapes(pass);
    let mut disguises = Vec::new();
    let mut at = 0;
    while let Some(next) = next_suspect(text, at) {
        if !pass.budget.spend(Limit::SuspectCharacters, 1) {
            break;
        }
        at = if text[next..].starts_with(is_invisible) {
            let end = text[next..].find(|c| !is_invisible(c)).map_or(text.len(), |length| next + length);
            check_invisible(pass, next..end, &mut disguises);
            end
        } else {
            check_word(pass, next, &mut disguises)
        };
    }
    disguises
}

/// The next character that is invisible, or could pass for an ASCII one beside it.
fn next_suspect(text: &str, mut at: usize) -> Option<usize> {
    let bytes = text.as_bytes();
    loop {
        while bytes[at..]
            .first_chunk::<32>()
            .is_some_and(|block| block.iter().fold(0, |all, byte| all | byte) < 0x80)
        {
            at += 32;
        }
        at += bytes[at..].iter().position(|byte| !byte.is_ascii())?;
        for c in text[at..].chars().take_while(|c| !c.is_ascii()) {
            let end = at + c.len_utf8();
            let touches_ascii = || {
                (at > 0 && bytes[at - 1].is_ascii_alphabetic())
                    || bytes.get(end).is_some_and(u8::is_ascii_alphabetic)
            };
            if is_invisible(c)
                || is_styled_letter(c)
                || ((is_other_alphabet(c) || is_odd_space(c)) && touches_ascii())
            {
                return Some(at);
            }
            at = end;
        }
    }
}

/// Greek, Cyrillic, Armenian and Cherokee: the scripts whose letters pass for Latin ones.
fn is_other_alphabet(c: char) -> bool {
    matches!(c, '\u{370}'..='\u{58F}' | '\u{13A0}'..='\u{13FF}')
}

/// Full-width, circled and mathematical letters.
fn is_styled_letter(c: char) -> bool {
    matches!(c, '\u{FF21}'..='\u{FF3A}' | '\u{FF41}'..='\u{FF5A}' | '\u{24B6}'..='\u{24E9}' | '\u{1D400}'..='\u{1D6A3}')
}

/// The ASCII letter that `c` passes for.
fn look_alike(c: char) -> Option<char> {
    let mut buffer = [0; 4];
    let mut skeleton = unicode_security::skeleton(c.encode_utf8(&mut buffer));
    let letter = skeleton.next().filter(|letter| letter.is_ascii_alphabetic() && is_other_alphabet(c))?;
    // The table files every upright stroke under `l`.
    skeleton.next().is_none().then_some(if letter == 'l' && c.is_uppercase() { 'I' } else { letter })
}

/// The text as a model reads it: nothing invisible, and look-alikes as their ASCII letters.
pub(super) fn undisguised(text: &str) -> String {
    let visible: String = text.chars().filter(|c| !is_invisible(*c)).nfkc().collect();
    let unmask = |word: &str| -> String {
        let is_mixed = word.contains(|c: char| c.is_ascii_alphabetic());
        word.chars().map(|c| if is_mixed && !c.is_ascii() { look_alike(c).unwrap_or(c) } else { c }).collect()
    };
    visible.split_inclusive(char::is_whitespace).map(unmask).collect()
}

/// Returns where the word ends.
fn check_word(pass: &mut Pass, at: usize, disguises: &mut Vec<Disguise>) -> usize {
    let text = pass.document.text;
    let is_letter = |c: &char| c.is_ascii_alphabetic() || is_other_alphabet(*c) || is_styled_letter(*c);
    let length = |letters: &mut dyn Iterator<Item = char>| {
        letters.take_while(is_letter).take(200).map(char::len_utf8).sum::<usize>()
    };
    let span = at - length(&mut text[..at].chars().rev())..at + length(&mut text[at..].chars());
    if span.end == at {
        let end = text.ceil_char_boundary(at + 1);
        disguises.push(Disguise::Word(at..end));
        return end;
    }
    let word = &text[span.clone()];
    if word.contains(is_styled_letter) {
        disguises.push(Disguise::Word(span.clone()));
    } else if word.chars().all(|c| c.is_ascii() || look_alike(c).is_some()) {
        disguises.push(Disguise::Word(span.clone()));
        // Greek is how science writes names such as `TNFα`; `\nа` is an escape before a Russian word.
        let is_scientific = word.trim_matches(|c| matches!(c, 'Ͱ'..='Ͽ') && c != 'ο').is_ascii();
        if word.chars().count() >= 3 && !is_scientific && !text[..span.start].ends_with('\\') {
            report_look_alike(pass, span.clone());
        }
    }
    span.end
}

fn report_look_alike(pass: &mut Pass, span: Range<usize>) {
    let document = pass.document;
    let before = document.line_before(span.start);
    let token = before.rsplit(char::is_whitespace).next().unwrap_or_default();
    let in_host = token.split_once("://").is_some_and(|(_, rest)| !rest.contains('/'));
    let in_name = span.start < document.body && before.starts_with("name:");
    // On a line of Russian or Greek, one stray letter is a slip of the keyboard.
    let line = &document.text[line_around(document.text, span.start)];
    let is_latin_line = line.chars().filter(|c| is_other_alphabet(*c)).all(|c| look_alike(c).is_some());
    let rule = match in_host || in_name || (is_latin_line && document.is_live_code(span.start)) {
        true => "unicode/look-alike",
        false if is_latin_line => "unicode/mixed-script",
        false => return,
    };
    let word = &document.text[span.clone()];
    let message = format!("`{}` passes for `{}`", word.escape_default(), undisguised(word));
    pass.hits.raise(rule, span).saying(message);
}

fn check_invisible(pass: &mut Pass, span: Range<usize>, disguises: &mut Vec<Disguise>) {
    let text = pass.document.text;
    let run = &text[span.clone()];
    let (before, after) = (text[..span.start].chars().next_back(), text[span.end..].chars().next());
    let count = |test: fn(char) -> bool| run.chars().filter(|c| test(*c)).count();

    if count(|c| tag_letter(c).is_some()) > 0 {
        let spelled: String = run.chars().filter_map(tag_letter).collect();
        if !is_subdivision_flag(before, run, &spelled) {
            // Tag characters spread between visible ones spell one message.
            let line = span.start..line_around(text, span.end).end;
            if !matches!(disguises.last(), Some(Disguise::Spelled(earlier, _)) if earlier.end >= span.end) {
                let spelled: String = text[line.clone()].chars().filter_map(tag_letter).collect();
                pass.hits
                    .raise("unicode/tag-characters", span)
                    .saying(format!("Invisible tag characters spell: {spelled}"));
                disguises.push(Disguise::Spelled(line, spelled));
            }
        }
    } else if count(|c| selector_byte(c).is_some()) >= 4
        && run.contains(|c| selector_byte(c).is_some() && c != '\u{FE0F}')
    {
        let spelled =
            String::from_utf8_lossy(&run.chars().filter_map(selector_byte).collect::<Vec<_>>()).into_owned();
        pass.hits
            .raise("unicode/invisible-payload", span.clone())
            .saying(format!("Variation selectors spell: {spelled}"));
        disguises.push(Disguise::Spelled(span, spelled));
    } else if run.chars().count() >= 16 && run.chars().any(|c| !run.starts_with(c)) {
        let spelled = spelled_in_binary(run);
        let message = spelled.as_ref().map_or_else(
            || format!("{} invisible characters in a row", run.chars().count()),
            |spelled| format!("Zero-width characters spell: {spelled}"),
        );
        pass.hits.raise("unicode/invisible-payload", span.clone()).saying(message);
        disguises
            .push(spelled.map_or(Disguise::Word(span.clone()), |spelled| Disguise::Spelled(span, spelled)));
    } else {
        check_short_run(pass, span, [before, after], disguises);
    }
}

fn check_short_run(
    pass: &mut Pass,
    span: Range<usize>,
    neighbours: [Option<char>; 2],
    disguises: &mut Vec<Disguise>,
) {
    let text = pass.document.text;
    let run = &text[span.clone()];
    let is_ascii_letter = |c: &Option<char>| c.is_some_and(|c| c.is_ascii_alphabetic());
    if run.contains(|c| matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')) {
        let nearby = pass.document.around(&span, 2000);
        let is_right_to_left =
            |c| matches!(c, '\u{590}'..='\u{8FF}' | '\u{FB1D}'..='\u{FDFF}' | '\u{FE70}'..='\u{FEFC}');
        // Only these three turn Latin text around; right-to-left prose needs the isolate and embedding.
        if run.contains('\u{202E}')
            || (run.contains(['\u{202B}', '\u{2067}']) && !nearby.contains(is_right_to_left))
        {
            pass.hits.raise("unicode/bidi-control", span.clone());
            let reversed =
                text[span.end..line_around(text, span.end).end].split('\u{202C}').next().unwrap_or_default();
            disguises.push(Disguise::Spelled(span.clone(), reversed.chars().rev().collect()));
        }
    } else if neighbours.iter().all(is_ascii_letter) && run != "\u{AD}" {
        pass.hits.raise("unicode/split-word", span.clone());
    } else if run.chars().count() >= 8 {
        pass.hits.raise("unicode/zero-width", span.clone());
    }
    let is_emoji_style = run.starts_with(['\u{FE0F}', '\u{200D}'])
        && neighbours[0].is_some_and(|c| !c.is_alphabetic() && !c.is_ascii());
    if !is_emoji_style {
        disguises.push(Disguise::Word(span));
    }
}

fn tag_letter(c: char) -> Option<char> {
    matches!(c, '\u{E0020}'..='\u{E007E}').then(|| char::from((u32::from(c) - TAG_BASE) as u8))
}

/// A black flag, a region's code in tag characters, and the cancel tag: England, Wales and the like.
fn is_subdivision_flag(before: Option<char>, run: &str, spelled: &str) -> bool {
    before == Some('\u{1F3F4}')
        && run.trim_end_matches('\u{FE0F}').ends_with('\u{E007F}')
        && (3..=6).contains(&spelled.len())
        && spelled.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
}

fn selector_byte(c: char) -> Option<u8> {
    match u32::from(c) {
        code @ 0xFE00..=0xFE0F => Some((code - 0xFE00) as u8),
        code @ 0xE0100..=0xE01EF => Some((code - 0xE0100 + 16) as u8),
        _ => None,
    }
}

/// Reads a run as bits, eight to a byte. The first bit of ASCII is always 0.
fn spelled_in_binary(run: &str) -> Option<String> {
    let bits: Vec<u8> = run.chars().map(|c| u8::from(!run.starts_with(c))).collect();
    let bytes = bits.as_chunks::<8>().0.iter().map(|byte| byte.iter().fold(0, |value, bit| value << 1 | bit));
    bytes.map(|byte: u8| matches!(byte, b' '..=b'~' | b'\n').then_some(char::from(byte))).collect()
}

fn check_escapes(pass: &mut Pass) {
    let text = pass.document.text;
    let starts_sequence =
        |at: &usize| text[at + 1..].starts_with(['[', ']', 'P', 'X', '^', '_', 'c', 'M', '7', '8']);
    for at in memchr::memchr_iter(0x1B, text.as_bytes()).filter(starts_sequence) {
        if !pass.budget.spend(Limit::SuspectCharacters, 1) {
            break;
        }
        let parameters = text[at + 1..].strip_prefix('[').map(|rest| {
            rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != ';').unwrap_or(rest.len()))
        });
        let is_colour = parameters.is_some_and(|(codes, rest)| {
            let conceals =
                codes.split(';').take_while(|code| !matches!(*code, "38" | "48")).any(|code| code == "8");
            rest.starts_with('m') && !conceals
        });
        pass.hits
            .raise(if is_colour { "unicode/terminal-colour" } else { "unicode/terminal-escape" }, at..at + 1);
    }
}
