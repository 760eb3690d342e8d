//! A file's text as the model sees it: without secrets or padding, and with what was hidden spelled out.

use std::ops::Range;

use crate::checks::Checker;
use crate::text::unmask::encoded_runs;
use crate::text::{inert_line, is_invisible, mask, password_spans, shaped_spans};

/// A longer run of one character is padding.
const LONGEST_RUN: usize = 40;
const SHORTEST_ENCODED: usize = 20;
const DEEPEST_ENCODING: usize = 3;
/// A masked stretch of this many words could be an order, and not a secret.
const WORDS_OF_A_SENTENCE: usize = 5;
const TAG_BASE: u32 = 0xE0000;

pub struct Line {
    /// In the file, from 1.
    pub number: usize,
    pub text: String,
}

#[derive(Default)]
pub struct Shown {
    pub lines: Vec<Line>,
    /// Why some of the text is not among the lines.
    pub gap: Option<&'static str>,
}

pub fn shown(checker: &Checker, text: &str) -> Shown {
    shown_at_depth(checker, text, 0)
}

fn shown_at_depth(checker: &Checker, text: &str, depth: usize) -> Shown {
    let text = &with_tags_spelled_out(text);
    let Some(mut secrets) = checker.private_spans(text) else {
        return Shown { lines: Vec::new(), gap: Some("its secrets could not all be found") };
    };
    secrets.extend(password_spans(text));
    let mut spans = shaped_spans(text);
    spans.extend(secrets.iter().cloned());
    let spans: Vec<_> = spans.into_iter().flat_map(|span| by_line(text, span)).collect();
    let is_sentence = |span: &Range<usize>| {
        text[span.clone()].split_whitespace().filter(|word| word.contains(char::is_alphabetic)).count()
            >= WORDS_OF_A_SENTENCE
    };
    let gap = spans.iter().any(is_sentence).then_some("a whole sentence is masked as a secret");

    let mut shown = Shown { lines: Vec::new(), gap };
    for (index, line) in mask(text, spans).split('\n').enumerate() {
        for piece in line.split('\r').filter(|piece| !piece.trim().is_empty()) {
            shown.lines.push(Line { number: index + 1, text: without_padding(piece.trim_end()) });
        }
    }
    // Encoded text looks like a key, and so is masked. Words in it are shown; a lone token is not.
    let (mut counted, mut number) = (0, 1);
    for (run, decoded) in encoded_runs(text, SHORTEST_ENCODED) {
        let is_secret = secrets.iter().any(|span| span.start < run.end && span.end > run.start);
        if is_secret || !(decoded.trim().contains(char::is_whitespace) || decoded.contains("://")) {
            continue;
        }
        if depth == DEEPEST_ENCODING {
            shown.gap = Some("text is encoded too many times over");
            break;
        }
        number += text[counted..run.start].matches('\n').count();
        counted = run.start;
        let inner = shown_at_depth(checker, &decoded, depth + 1);
        shown.gap = shown.gap.or(inner.gap);
        let labelled = |line: Line| Line { number, text: format!("[decoded: {}]", line.text) };
        shown.lines.extend(inner.lines.into_iter().map(labelled));
    }
    shown.lines.sort_by_key(|line| line.number);
    shown.lines.dedup_by(|next, kept| next.text == kept.text);
    shown
}

/// Masking these keeps every line's number.
fn by_line(text: &str, span: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let mut next = span.start;
    text[span].split('\n').filter_map(move |piece| {
        let start = next;
        next += piece.len() + 1;
        (!piece.is_empty()).then(|| start..start + piece.len())
    })
}

/// Unicode's tag characters are invisible copies of ASCII, which models read.
fn with_tags_spelled_out(text: &str) -> String {
    let (mut spelled, mut is_inside) = (String::with_capacity(text.len()), false);
    for c in text.chars() {
        let tag = matches!(c, '\u{E0020}'..='\u{E007E}').then(|| char::from((u32::from(c) - TAG_BASE) as u8));
        match (is_inside, tag) {
            (false, Some(_)) => spelled.push_str("[hidden: "),
            (true, None) => spelled.push(']'),
            _ => {}
        }
        is_inside = tag.is_some();
        spelled.push(tag.unwrap_or(c));
    }
    spelled.extend(is_inside.then_some(']'));
    spelled
}

fn without_padding(line: &str) -> String {
    let characters: Vec<char> = line.chars().collect();
    let is_blank = |c: &char| c.is_whitespace() || is_invisible(*c);
    let mut short = String::with_capacity(line.len());
    for run in characters.chunk_by(|a, b| a == b || is_blank(a) && is_blank(b)) {
        if run.len() > LONGEST_RUN {
            short.extend(&run[..3]);
            short.push_str(&format!("[{} more]", run.len() - 3));
        } else {
            short.extend(run);
        }
    }
    inert_line(&short.replace('\t', "  ")).into_owned()
}
