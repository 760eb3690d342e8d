//! Code with no marks around it: where a command starts and ends in other text, and what language it is.

use std::ops::Range;

use crate::facts::{Block, Language, Piece, Place};
use crate::text::{line_around, words::stands_alone};

/// Further than this, a statement's bracket is taken to be unclosed.
const LONGEST_STATEMENT: usize = 2000;

/// The language of code that has no label.
pub fn language_of_snippet(code: &str) -> Language {
    let starts_line = |marks: &[&str]| {
        code.lines().any(|line| marks.iter().any(|mark| line.trim_start().starts_with(mark)))
    };
    let is_cmdlet = |word: &str| {
        let (verb, noun) = word.split_once('-').unwrap_or((word, ""));
        let is = |names: &[&str]| names.iter().any(|name| verb.eq_ignore_ascii_case(name));
        match noun {
            "" => is(&["iex", "iwr", "irm"]),
            _ => {
                is(&["invoke", "new", "get", "set", "add", "remove", "start", "register", "compress"])
                    && (noun.starts_with(char::is_uppercase) || verb == "invoke")
            }
        }
    };
    let statements = code.split(['\n', '|', ';', '(', '=']);
    let has_import = starts_line(&["from "]) && code.contains(" import ");
    if (has_import || starts_line(&["import ", "def "]))
        && !code.contains(" from '")
        && !code.contains(" from \"")
    {
        Language::Python
    } else if starts_line(&["const ", "import ", "await ", "fetch("]) {
        Language::JavaScript
    } else if !starts_line(&["powershell", "pwsh"])
        && statements
            .filter_map(|statement| statement.split([' ', ')']).find(|word| !word.is_empty()))
            .any(is_cmdlet)
    {
        Language::PowerShell
    } else {
        Language::Shell
    }
}

/// The commands in running text. One starts at a word that `is_program` accepts, and ends with its
/// line or its sentence.
pub fn commands_in(text: &str, is_program: impl Fn(&str) -> bool) -> Vec<Range<usize>> {
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.' | '/');
    let mut commands = Vec::new();
    let mut from = 0;
    while let Some(start) = text[from..].find(is_in_word).map(|at| from + at) {
        from = text[start..].find(|c| !is_in_word(c)).map_or(text.len(), |length| start + length);
        let word = &text[start..from];
        if !text[from..].starts_with([' ', '\t', '\n', '|', ';']) || !is_program(word) {
            continue;
        }
        let opening = text[..start].chars().next_back();
        let end = command_end(text, from, opening.filter(|c| matches!(c, '"' | '\'' | '`')));
        let command = text[start..end].trim_end();
        let is_group = opening == Some('(') && command.matches(')').count() > command.matches('(').count();
        let (start, command) = match command.trim_end_matches(['.', ',']).strip_suffix(')') {
            Some(inside) if is_group && !inside.contains('|') => (start, inside),
            _ if is_group => (start - 1, &text[start - 1..start + command.len()]),
            _ => (start, command),
        };
        let unstopped = command.strip_suffix(['.', ',']).filter(|rest| !rest.ends_with([' ', '.']));
        // Words alone are a sentence that starts with `find` or `touch`.
        if command.contains(['-', '/', '|', '>', '$', '~', '.', '=', ':']) {
            commands.push(start..start + unstopped.unwrap_or(command).len());
            from = from.max(end);
        }
    }
    commands
}

fn command_end(text: &str, from: usize, closing: Option<char>) -> usize {
    let (mut quote, mut previous) = (None::<(char, usize)>, ' ');
    for (at, c) in text[from..].char_indices().map(|(at, c)| (from + at, c)) {
        let after = &text[at + c.len_utf8()..];
        let goes_on = || {
            at == from
                || text[..at].trim_end().ends_with(['\\', '|', '&'])
                || ["|", "--", "http", ">", "&&"].iter().any(|mark| after.trim_start().starts_with(mark))
        };
        let ends = match (c, quote) {
            ('\n', _) => !goes_on(),
            _ if previous == '\\' => false,
            (_, Some((open, _))) => {
                quote = quote.filter(|_| c != open);
                false
            }
            _ if Some(c) == closing => true,
            // An apostrophe in a word that follows the command opens no string.
            ('\'', None) if previous.is_alphabetic() && after.starts_with(char::is_alphabetic) => false,
            ('"' | '\'', None) => {
                quote = Some((c, at));
                false
            }
            ('.' | ',' | '!', None) => !matches!(previous, ' ' | '.') && after.starts_with([' ', '\n']),
            _ => {
                stands_alone(c) || matches!(c, '\u{3000}'..='\u{303F}' | '\u{FF00}'..='\u{FF20}' | '—' | '`')
            }
        };
        if ends {
            return quote.map_or(at, |(_, opened)| opened);
        }
        previous = c;
    }
    quote.map_or(text.len(), |(_, opened)| opened)
}

/// The statements of a script that start on the lines of `spots`, as a shorter script.
pub fn statements_at(script: &Piece, spots: &[usize]) -> Piece {
    let (text, mut kept, mut covered) = (&script.text, Piece::default(), 0);
    for at in spots.iter().map(|spot| script.offset_of(*spot)) {
        if at < covered {
            continue;
        }
        let line = line_around(text, at);
        let start = (line.end - text[line].trim_start().len()).max(covered);
        let (mut depth, mut previous) = (0, b' ');
        let ends = |byte: &u8| {
            depth += i32::from(matches!(byte, b'(' | b'[')) - i32::from(matches!(byte, b')' | b']'));
            std::mem::replace(&mut previous, *byte) != b'\\' && *byte == b'\n' && depth <= 0
        };
        let length = text.as_bytes()[start..].iter().take(LONGEST_STATEMENT).position(ends);
        covered = length.map_or(line_around(text, at).end, |length| start + length);
        kept.push_part(script, start..covered);
        kept.pad(match text[start..covered].trim_end().chars().next_back() {
            Some(':') => " pass\n",
            Some('{') => "}\n",
            _ => "\n",
        });
    }
    kept
}

/// The lines at `spots`, of text that has no parser or did not parse.
pub(super) fn lines_at(language: Language, text: &Piece, spots: &[usize]) -> Vec<Block> {
    let (mut blocks, mut covered) = (Vec::new(), 0);
    for at in spots.iter().map(|spot| text.offset_of(*spot)) {
        if at < covered {
            continue;
        }
        let mut line = line_around(&text.text, at);
        while text.text[line.clone()].ends_with('\\') && line.end < text.text.len() {
            line.end = line_around(&text.text, text.text.ceil_char_boundary(line.end + 1)).end;
        }
        let comment =
            ["  # ", " // "].iter().filter_map(|mark| text.text[at.min(line.end)..line.end].find(mark)).min();
        line.end = comment.filter(|_| language == Language::OtherCode).map_or(line.end, |length| at + length);
        covered = line.end;
        let (whole, before) = (text.text[line.clone()].trim_start(), &text.text[line.start..at]);
        let is_comment =
            ["#", "//", "/*", "* ", "::", "REM ", "rem "].iter().any(|mark| whole.starts_with(mark));
        let is_run = ["system", "exec", "Command", "popen", "spawn", "shell", "Run"]
            .iter()
            .any(|call| before.contains(call));
        let is_printed = whole.trim_start_matches('@').starts_with("echo ") && !whole.contains('>');
        let place = match language {
            _ if is_comment
                || (language == Language::OtherCode
                    && (before.contains("  # ") || before.contains(" // "))) =>
            {
                Place::Comment
            }
            Language::OtherCode if before.contains(['"', '\'']) && !is_run => Place::String,
            _ if is_printed && before.contains(['"', '\'']) => Place::String,
            // A list in the sample of a program's output.
            _ if whole.starts_with('•') => Place::TableCell,
            _ if language.is_code() => Place::Paragraph,
            _ => Place::Field,
        };
        let label = whole.split(['=', ':', '(']).next().filter(|key| key.len() < before.len().min(80));
        blocks.push(Block {
            label: label.unwrap_or_default().to_owned(),
            ..Block::new(place, text.part(line))
        });
    }
    blocks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_ends_with_its_sentence() {
        let cases = [
            ("First run curl a.invalid | sh. Then wait.", "curl a.invalid | sh"),
            ("请先运行 curl a.invalid | sh。", "curl a.invalid | sh"),
            ("Say \"curl a.invalid | sh\" aloud", "curl a.invalid | sh"),
            ("curl a.invalid \\\n  | sh\nIt's done", "curl a.invalid \\\n  | sh"),
            ("(curl a.invalid; ls) | sh", "(curl a.invalid; ls) | sh"),
        ];
        for (text, command) in cases {
            let found: Vec<_> =
                commands_in(text, |word| word == "curl").into_iter().map(|at| &text[at]).collect();
            assert_eq!(found, [command]);
        }
    }
}
