//! Where a page's fences and sections are, so that only the sections with a hit need be parsed.

use std::ops::Range;

use crate::facts::Language;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fence {
    /// The first word after the opening marks.
    pub label: Range<usize>,
    pub code: Range<usize>,
}

impl Fence {
    pub fn language(&self, text: &str) -> Option<Language> {
        language_of_label(&text[self.label.clone()])
    }
}

pub(super) fn language_of_label(label: &str) -> Option<Language> {
    let word = label.split(|c: char| !c.is_ascii_alphanumeric()).next().filter(|word| !word.is_empty())?;
    Some(Language::named(&word.to_ascii_lowercase()))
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
                let label = end - info.len()..end - info.len() + word;
                open = Some((mark, length, Fence { label, code: bytes.len().min(end + 1)..bytes.len() }));
            }
            _ => {}
        }
        from = end;
    }
    fences.extend(open.map(|(_, _, fence)| fence));
    fences
}

pub fn fence_at(fences: &[Fence], at: usize) -> Option<&Fence> {
    fences.get(fences.partition_point(|fence| fence.code.end <= at)).filter(|fence| fence.code.start <= at)
}

/// Each heading's line, in order.
pub fn headings(text: &str, fences: &[Fence]) -> Vec<Range<usize>> {
    let starts = memchr::memmem::find_iter(text.as_bytes(), "\n#").map(|at| at + 1);
    let is_heading = |at: &usize| {
        text[*at..].starts_with('#')
            && text[*at..].trim_start_matches('#').starts_with(' ')
            && fence_at(fences, *at).is_none()
    };
    let line = |at: usize| at..text[at..].find('\n').map_or(text.len(), |length| at + length);
    [0].into_iter().chain(starts).filter(is_heading).map(line).collect()
}

/// The paragraph or the list item that holds `at`, as far as a passage can reach.
pub fn item_around(text: &str, at: usize) -> Range<usize> {
    let paragraph = crate::text::paragraph_around(text, &(at..at));
    let starts_item = |start: &usize| {
        let line = text[*start..].trim_start_matches([' ', '\t']);
        let numbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
        ["- ", "* ", "+ ", "#", "|", "```"].iter().any(|mark| line.starts_with(mark))
            || (numbered.len() < line.len() && numbered.starts_with(". "))
    };
    let lines =
        memchr::memchr_iter(b'\n', text[paragraph.clone()].as_bytes()).map(|end| paragraph.start + end + 1);
    let (before, after): (Vec<usize>, Vec<usize>) = lines.filter(starts_item).partition(|start| *start <= at);
    before.last().copied().unwrap_or(paragraph.start)..after.first().copied().unwrap_or(paragraph.end)
}

/// Whether an odd number of backticks stands before `at` on its line.
pub fn is_in_code_span(text: &str, at: usize) -> bool {
    let before = &text[crate::text::line_around(text, at).start..at];
    before.as_bytes().chunk_by(|a, b| a == b).filter(|run| run[0] == b'`').count() % 2 == 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_longer_fence_holds_a_shorter_one_and_no_heading() {
        let text = "# A ```x``` b\n````md\n```sh\n# ls\n```\n````\n## B\n  ~~~py\nopen";
        let fences = fences(text);
        let found: Vec<_> =
            fences.iter().map(|fence| (&text[fence.label.clone()], &text[fence.code.clone()])).collect();
        assert_eq!(found, [("md", "```sh\n# ls\n```\n"), ("py", "open")]);
        let titles: Vec<_> = headings(text, &fences).into_iter().map(|line| &text[line]).collect();
        assert_eq!(titles, ["# A ```x``` b", "## B"]);
    }
}
