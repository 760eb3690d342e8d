//! Offsets to lines and columns.

use std::cell::Cell;
use std::ops::Range;

/// How far to look for the ends of a line, so that one huge line stays cheap.
const LONGEST_LINE: usize = 4096;
const PARAGRAPH_REACH: usize = 400;

/// The line that holds `at`, without its line break, cut at [`LONGEST_LINE`] on each side.
pub fn line_around(text: &str, at: usize) -> Range<usize> {
    let bytes = text.as_bytes();
    let (low, high) = (at.saturating_sub(LONGEST_LINE), bytes.len().min(at + LONGEST_LINE));
    let start = memchr::memrchr(b'\n', &bytes[low..at]).map_or(low, |found| low + found + 1);
    let end = memchr::memchr(b'\n', &bytes[at..high]).map_or(high, |found| at + found);
    text.floor_char_boundary(start)..text.ceil_char_boundary(end)
}

/// The lines around `span`, up to a blank one or [`PARAGRAPH_REACH`] on each side.
pub fn paragraph_around(text: &str, span: &Range<usize>) -> Range<usize> {
    let low = text.ceil_char_boundary(span.start.saturating_sub(PARAGRAPH_REACH));
    let high = text.floor_char_boundary(span.end + PARAGRAPH_REACH);
    let start = text[low..span.start].rfind("\n\n").map(|at| low + at + 2);
    let whole_lines = || text[low..span.start].find('\n').filter(|_| low > 0).map_or(low, |at| low + at + 1);
    start.unwrap_or_else(whole_lines)..text[span.end..high].find("\n\n").map_or(high, |at| span.end + at)
}

/// Counts from the last offset that it was asked about, so nearby questions are cheap.
pub struct Locator<'a> {
    text: &'a str,
    /// An offset, with the line breaks before it and the characters before it on its line.
    last: Cell<(usize, usize, usize)>,
}

impl<'a> Locator<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, last: Cell::default() }
    }

    /// Both from 1; the column in characters.
    pub fn line_and_column(&self, at: usize) -> (u32, u32) {
        let (from, breaks, column) = self.last.get();
        let between = &self.text[from.min(at)..from.max(at)];
        let crossed = memchr::memchr_iter(b'\n', between.as_bytes()).count();
        let breaks = if at >= from { breaks + crossed } else { breaks - crossed };
        let column = match crossed {
            0 if at >= from => column + between.chars().count(),
            0 => column - between.chars().count(),
            _ => {
                let start = memchr::memrchr(b'\n', &self.text.as_bytes()[..at]).map_or(0, |found| found + 1);
                self.text[start..at].chars().count()
            }
        };
        self.last.set((at, breaks, column));
        (breaks as u32 + 1, column as u32 + 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_order_of_questions_gives_the_same_answers() {
        let text = "é1\n\n日本 x\nz";
        let offsets: Vec<usize> = text.char_indices().map(|(at, _)| at).collect();
        let shared = Locator::new(text);
        for (&first, &second) in offsets.iter().flat_map(|a| offsets.iter().map(move |b| (a, b))) {
            shared.line_and_column(first);
            assert_eq!(shared.line_and_column(second), Locator::new(text).line_and_column(second));
        }
        assert_eq!(shared.line_and_column(text.find('x').unwrap()), (3, 4));
        assert_eq!(&text[line_around(text, text.find('x').unwrap())], "日本 x");
    }
}
