//! Every excerpt that 0.1.0 could have made near a place. Where its hit began and ended is not known.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

use super::masking::{redact, rule_masks};
use crate::text::{inert_line, is_invisible, line_around, mask, shorten, unmask};

const EXCERPT_CHARACTERS: usize = 240;
/// An excerpt began at its line's start, unless the hit was further in than this.
const LEAD_BYTES: usize = 100;
/// It was masked up to this far after the hit.
const REDACTED_BYTES: usize = 1200;
/// How far from today's hit the old one is looked for.
const REACH_LINES: usize = 12;
const REACH_BYTES: usize = 1000;
/// Each choice among a text's first masks is tried, since a rule may have passed over any of them.
const MOST_DOUBTFUL_MASKS: usize = 4;
const DEEPEST_ENCODING: usize = 2;

/// Given where an excerpt's text starts, and the excerpt.
type IsIt<'a> = &'a mut dyn FnMut(usize, &str) -> bool;

/// Tries the excerpts around `at` of which `fits` accepts the range that they show.
pub(super) fn any_near(text: &str, at: usize, fits: &dyn Fn(&Range<usize>) -> bool, is_it: IsIt) -> bool {
    let lines = lines_near(text, at);
    // The excerpt of a broken link was its target alone.
    let target =
        text[at..lines[0].end.max(at)].find([')', ' ', '#', '?']).filter(|_| text[..at].ends_with("]("));
    target
        .map(|length| at..at + length)
        .is_some_and(|target| fits(&target) && any_masking(text, target, is_it))
        || lines.iter().any(|line| any_from(text, line, at, fits, is_it))
        || lines.iter().filter(|line| fits(line)).any(|line| {
            // The excerpt of what was concealed was made from the revealed text.
            let rest = &text[line.start..text.floor_char_boundary(line.end + REDACTED_BYTES)];
            any_revealed(rest, line.len(), DEEPEST_ENCODING, &mut |_, excerpt| is_it(line.start, excerpt))
        })
}

/// Nearest first.
fn lines_near(text: &str, at: usize) -> Vec<Range<usize>> {
    let own = line_around(text, at);
    let above =
        |line: &Range<usize>| text[..line.start].ends_with('\n').then(|| line_around(text, line.start - 1));
    let below =
        |line: &Range<usize>| text[line.end..].starts_with('\n').then(|| line_around(text, line.end + 1));
    let mut lines: Vec<_> = std::iter::successors(Some(own.clone()), above).take(REACH_LINES).collect();
    lines.extend(std::iter::successors(below(&own), below).take(REACH_LINES));
    lines.sort_by_key(|line| (*line != own, line.start.abs_diff(at)));
    lines
}

/// The excerpts that start on `line`.
fn any_from(
    text: &str,
    line: &Range<usize>,
    at: usize,
    fits: &dyn Fn(&Range<usize>) -> bool,
    is_it: IsIt,
) -> bool {
    let bytes = text.as_bytes();
    let first = line.end - text[line.clone()].trim_start().len();
    let near =
        (first + 1).max(at.saturating_sub(REACH_BYTES))..(line.end + 1).min(text.len()).min(at + REACH_BYTES);
    // Further in, it began at the first word within reach of the hit, or else at the hit, which may be the line break.
    let could_start = |start: &usize| {
        let is_word = bytes[start - 1] == b' ' && line.len() > LEAD_BYTES;
        let is_edge = *start == at
            || !bytes[start - 1].is_ascii_alphanumeric()
            || !bytes[*start].is_ascii_alphanumeric();
        let is_far_in = *start > line.start + LEAD_BYTES;
        text.is_char_boundary(*start)
            && (is_word || (is_edge && is_far_in && !bytes[start + 4 - LEAD_BYTES..*start].contains(&b' ')))
    };
    let mut starts: Vec<usize> = near.filter(could_start).collect();
    starts.sort_by_key(|start| start.abs_diff(at.saturating_sub(LEAD_BYTES)));
    [first, line.start].into_iter().take(if first == line.start { 1 } else { 2 }).chain(starts).any(|start| {
        let cut = text.floor_char_boundary(
            if (start..start + LEAD_BYTES + 1).contains(&at) { at } else { start } + REDACTED_BYTES,
        );
        let shown = text[start..]
            .char_indices()
            .nth(EXCERPT_CHARACTERS)
            .map_or(text.len(), |(length, _)| start + length);
        // It ran to the end of the line on which its hit ended.
        let ends = text[line.end.min(cut)..cut]
            .match_indices('\n')
            .map(|(length, _)| line.end + length)
            .chain([cut]);
        let mut past_shown = 0;
        let ends = ends.take_while(|end| {
            past_shown += usize::from(*end > shown);
            past_shown <= 2
        });
        ends.filter(|end| fits(&(start..shown.min(*end + 1)))).any(|end| any_masking(text, start..end, is_it))
    })
}

fn any_masking(text: &str, range: Range<usize>, is_it: IsIt) -> bool {
    let piece = text[range.clone()].trim_end();
    let masks = rule_masks(text, range.start..range.start + piece.len());
    let choices = 1 << masks.len().min(MOST_DOUBTFUL_MASKS);
    !piece.is_empty()
        && (0..choices).any(|choice: usize| {
            // Those past the doubtful ones go with the last of them.
            let chosen = masks
                .iter()
                .enumerate()
                .filter(|(index, _)| choice >> index.min(&(MOST_DOUBTFUL_MASKS - 1)) & 1 == 1);
            let masked = mask(piece, chosen.map(|(_, span)| span.clone()).collect());
            is_it(range.start, &shorten(&inert_line(&redact(&masked)), EXCERPT_CHARACTERS))
        })
}

/// The excerpts of what the first `length` bytes of `text` conceal.
fn any_revealed(text: &str, length: usize, depth: usize, is_it: IsIt) -> bool {
    let line = &text[..length];
    let spelled = line
        .chars()
        .filter_map(|c| char::from_u32(u32::from(c).checked_sub(0xE0000)?).filter(char::is_ascii));
    let visible = line.chars().filter(|c| !is_invisible(*c)).nfkc().collect();
    let first_line = |tidied: String| tidied.lines().next().unwrap_or_default().to_owned();
    let tidied = [unmask::unescaped(line), first_line(unmask::spliced(text)), spelled.collect(), visible];
    let decoded =
        unmask::encoded_runs(text, 8).take_while(|(span, _)| span.start < length).map(|(_, decoded)| decoded);
    tidied.into_iter().chain(decoded).filter(|revealed| !revealed.is_empty() && revealed != line).any(
        |revealed| {
            let mut start = 0;
            revealed.split_inclusive('\n').take(REACH_BYTES).any(|piece| {
                let line = start..start + piece.trim_end_matches('\n').len();
                start += piece.len();
                any_from(&revealed, &line, line.start, &|_| true, is_it)
            }) || (depth > 1 && any_revealed(&revealed, revealed.len(), depth - 1, is_it))
        },
    )
}

/// Whether every line break in `between` is inside one command, or one sentence.
pub(super) fn is_one_statement(text: &str, between: Range<usize>, is_prose: bool) -> bool {
    let start = text.floor_char_boundary(between.start);
    text[start..text.floor_char_boundary(between.end).max(start)].match_indices('\n').all(|(at, _)| {
        let (above, below) =
            (text[line_around(text, start + at)].trim(), text[line_around(text, start + at + 1)].trim());
        let is_continued = above.ends_with(['\\', '|', '&', ',', '(', '[', '{', '+', '='])
            || below.starts_with(['|', '.', ')']);
        let is_wrapped = is_prose
            && !above.ends_with(['.', '!', '?', '。', '|'])
            && !above.starts_with('#')
            && !below.starts_with(['-', '*', '#', '|']);
        !above.is_empty() && !below.is_empty() && (is_wrapped || (is_continued && !is_prose))
    })
}
