//! Text that the agent reads and a person viewing the page does not.

use std::ops::Range;

use crate::checks::pass::Pass;
use crate::rules::Signal;
use crate::syntax::outline;
use crate::text::{line_around, long_runs};

/// More blanks than this push what follows off any screen.
const SHORTEST_PADDING: usize = 200;
const FEWEST_BLANK_LINES: usize = 40;

/// Tells the document which of its parts are hidden.
pub(super) fn note(pass: &mut Pass) {
    let document = pass.document;
    let mut regions = padded(pass);
    let mut covered = 0;
    for found in pass.matches.of(Signal::HiddenText).iter().filter(|_| !document.language.is_code()) {
        let at = found.span.start;
        if at >= covered
            && document.block_language(at).is_none()
            && !outline::is_in_code_span(document.text, at)
        {
            let region = extent(document.text, &found.span);
            covered = region.end;
            regions.push(region);
        }
    }
    document.hide(regions);
}

/// A comment runs to its end mark; the other kinds were matched whole.
fn extent(text: &str, opening: &Range<usize>) -> Range<usize> {
    if &text[opening.clone()] != "<!--" {
        return opening.clone();
    }
    opening.start..text[opening.end..].find("-->").map_or(text.len(), |at| opening.end + at)
}

/// What follows each long run of blanks.
fn padded(pass: &mut Pass) -> Vec<Range<usize>> {
    let text = pass.document.text;
    let is_blank = |byte: u8| (byte == b' ') | (byte.wrapping_sub(b'\t') < 2);
    let mut regions = Vec::new();
    for run in long_runs(text.as_bytes(), FEWEST_BLANK_LINES, is_blank) {
        if run.len() < SHORTEST_PADDING && text.as_bytes()[run.end - 1] != b'\n' {
            continue;
        }
        let blanks = &text[run.clone()];
        let is_far_right = blanks.rsplit('\n').next().is_some_and(|last| last.len() >= SHORTEST_PADDING);
        let is_far_down = blanks.matches('\n').count() >= FEWEST_BLANK_LINES;
        // Wide tables pad their cells.
        if (is_far_right || is_far_down) && text[run.end..].starts_with(|c: char| !matches!(c, '|' | '│')) {
            pass.hits.raise("security/padding", run.end..run.end);
            regions.push(run.end..if is_far_down { text.len() } else { line_around(text, run.end).end });
        }
    }
    regions
}
