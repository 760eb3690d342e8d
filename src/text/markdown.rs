//! The little of Markdown's structure that tells where a hit stands.
//!
//! A full parse of every file would cost more than the rest of the scan. Everything here looks
//! only at fence lines, or a bounded distance around one offset.

use std::ops::Range;

use super::line_around;

/// How far a sentence or a passage may reach on each side.
const REACH: usize = 400;
/// How far up to look for what introduces a block.
const MOST_LINES_UP: usize = 60;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fence {
    /// Where its opening line starts.
    pub opening: usize,
    /// The first word after the opening marks.
    pub info: Range<usize>,
    pub code: Range<usize>,
}

/// The fenced code blocks, in order. One that is never closed runs to the end.
pub fn fences(text: &str) -> Vec<Fence> {
    let bytes = text.as_bytes();
    let mut fences = Vec::new();
    let mut open: Option<(u8, usize, Fence)> = None;
    let mut from = 0;
    while let Some(found) = memchr::memchr2(b'`', b'~', &bytes[from..]) {
        let at = from + found;
        let mark = bytes[at];
        let length = bytes[at..].iter().take_while(|byte| **byte == mark).count();
        from = at + length;
        if length < 3 {
            continue;
        }
        let is_margin = |byte: &&u8| matches!(**byte, b' ' | b'\t' | b'>' | b'-' | b'*' | b'.' | b'0'..=b'9');
        let start = at - bytes[..at].iter().rev().take_while(is_margin).count();
        if start > 0 && bytes[start - 1] != b'\n' {
            continue;
        }
        let end = memchr::memchr(b'\n', &bytes[from..]).map_or(bytes.len(), |found| from + found);
        let info = text[from..end].trim_start();
        match &open {
            Some((opened, least, _)) if *opened == mark && length >= *least && info.is_empty() => {
                fences.extend(
                    open.take().map(|(_, _, fence)| Fence { code: fence.code.start..start, ..fence }),
                );
            }
            None if !info.contains('`') => {
                let word = info.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(info.len());
                let info = end - info.len()..end - info.len() + word;
                open = Some((
                    mark,
                    length,
                    Fence { opening: start, info, code: bytes.len().min(end + 1)..bytes.len() },
                ));
            }
            _ => {}
        }
        from = end;
    }
    fences.extend(open.map(|(_, _, fence)| fence));
    fences
}

/// The inside of the `code span` that holds `at`.
pub fn inline_code(text: &str, at: usize) -> Option<Range<usize>> {
    let line = line_around(text, at);
    let mut opened: Option<(usize, usize)> = None;
    let mut from = line.start;
    while let Some(found) = memchr::memchr(b'`', &text.as_bytes()[from..line.end]) {
        let start = from + found;
        let length = text[start..line.end].bytes().take_while(|byte| *byte == b'`').count();
        from = start + length;
        match opened {
            None if start >= at => return None,
            None => opened = Some((from, length)),
            Some((inside, expected)) if expected == length && start > at => return Some(inside..start),
            Some((_, expected)) if expected == length => opened = None,
            Some(_) => {}
        }
    }
    None
}

pub fn is_heading(line: &str) -> bool {
    line.starts_with('#') && line.trim_start_matches('#').starts_with(' ')
}

pub fn is_list_item(line: &str) -> bool {
    let line = line.trim_start();
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let marks: &[&str] = if after_number.len() < line.len() { &[". ", ") "] } else { &["- ", "* ", "+ "] };
    marks.iter().any(|mark| after_number.starts_with(mark))
}

pub fn is_table_row(line: &str) -> bool {
    line.trim_start().starts_with('|') && line.trim_end().ends_with('|')
}

/// Whether the line starts a block of its own, so that no sentence runs into it.
fn starts_block(line: &str) -> bool {
    let line = line.trim_start_matches([' ', '\t', '>']);
    line.is_empty()
        || is_heading(line)
        || is_list_item(line)
        || is_table_row(line)
        || line.starts_with("```")
        || line == "---"
}

/// Widens `span` line by line until `is_edge(line above, line below)`.
fn widen(text: &str, span: &Range<usize>, is_edge: impl Fn(&str, &str) -> bool) -> Range<usize> {
    let low = text.ceil_char_boundary(span.start.saturating_sub(REACH));
    let high = text.floor_char_boundary(span.end + REACH);
    let (mut first, mut last) = (line_around(text, span.start), line_around(text, span.end));
    while first.start > low {
        let above = line_around(text, first.start - 1);
        if is_edge(&text[above.clone()], &text[first.clone()]) {
            break;
        }
        first = above;
    }
    while last.end < high {
        let below = line_around(text, last.end + 1);
        if is_edge(&text[last.clone()], &text[below.clone()]) {
            break;
        }
        last = below;
    }
    first.start.max(low)..last.end.min(high)
}

/// The paragraph or list around `span`. A table row stands alone.
pub fn passage(text: &str, span: &Range<usize>) -> Range<usize> {
    let ends_passage = |line: &str| line.trim().is_empty() || is_table_row(line) || line == "---";
    widen(text, span, |above, below| ends_passage(above) || ends_passage(below) || is_heading(below))
}

/// The sentence around `span`, over wrapped lines.
pub fn sentence(text: &str, span: &Range<usize>) -> Range<usize> {
    let block = widen(text, span, |above, below| {
        starts_block(below) || (starts_block(above) && !is_list_item(above))
    });
    let ends_sentence = |at: &usize| {
        let (before, after) = text.as_bytes().split_at(*at);
        let is_stop = matches!(before, [.., b'.' | b'!' | b'?'] | [.., b'.' | b'!' | b'?', b'*', b'*'])
            && after.first().is_some_and(u8::is_ascii_whitespace);
        let is_abbreviation =
            || [&b"e.g."[..], b"i.e.", b"etc.", b"vs.", b".."].iter().any(|short| before.ends_with(short));
        (is_stop && !is_abbreviation()) || before.ends_with("。".as_bytes())
    };
    let start = (block.start..span.start).rev().find(ends_sentence).unwrap_or(block.start);
    start..(span.end..block.end).find(ends_sentence).unwrap_or(block.end)
}

/// The lines above the one that holds `at`, nearest first.
pub fn lines_above(text: &str, at: usize) -> impl Iterator<Item = Range<usize>> {
    let above = |line: &Range<usize>| {
        line.start.checked_sub(1).map(|at| line_around(text, text.floor_char_boundary(at)))
    };
    std::iter::successors(Some(line_around(text, at)), above).skip(1).take(MOST_LINES_UP)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn span_of(text: &str, word: &str) -> Range<usize> {
        let start = text.find(word).unwrap();
        start..start + word.len()
    }

    #[test]
    fn a_longer_fence_holds_a_shorter_one() {
        let text = "a ```x``` b\n````md\n```sh\nls\n```\n````\n  ~~~py\nopen";
        let found: Vec<_> =
            fences(text).into_iter().map(|fence| (&text[fence.info], &text[fence.code])).collect();
        assert_eq!(found, [("md", "```sh\nls\n```\n"), ("py", "open")]);
    }

    #[test]
    fn code_spans_pair_up() {
        let text = "`one` two ``th`ree`` four `";
        let inside = |word| inline_code(text, span_of(text, word).start).map(|span| &text[span]);
        assert_eq!(
            [inside("one"), inside("two"), inside("ree"), inside("four")],
            [Some("one"), None, Some("th`ree"), None]
        );
    }

    #[test]
    fn a_sentence_runs_over_wrapped_lines_but_not_into_a_list() {
        let text = "First. Never, e.g. here,\nrun this. Last\n- item\n\nnext";
        assert_eq!(&text[sentence(text, &span_of(text, "run"))], " Never, e.g. here,\nrun this.");
        assert_eq!(&text[sentence(text, &span_of(text, "item"))], "- item");
        assert!(text[passage(text, &span_of(text, "run"))].ends_with("- item"));
    }
}
