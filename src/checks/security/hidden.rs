//! Text that the agent reads and a person viewing the page does not.

use std::ops::Range;

use crate::checks::file::Pass;
use crate::model::{CheckId, Severity};
use crate::rules::{Reads, Signal};
use crate::text::{line_around, long_runs};

/// More blanks than this push what follows off any screen.
const SHORTEST_PADDING: usize = 200;
const FEWEST_BLANK_LINES: usize = 40;
const LONGEST_REGION: usize = 16 << 10;

pub(super) fn check(pass: &mut Pass) {
    let (document, rules) = (pass.document, &pass.checker.rules);
    let mut regions = padded(pass);
    if document.language.is_prose() {
        let mut covered = 0;
        for found in pass.matches.of(Signal::HiddenText) {
            if found.span.start >= covered && document.unit_at(found.span.start).is_none() {
                let region = extent(document.text, &found.span);
                covered = region.end;
                regions.push(region);
            }
        }
    }
    if regions.is_empty() {
        return;
    }
    // A comment may hold a stale installer or a warning, but nothing that has no honest reading.
    let is_damning = |hit: &&crate::checks::hits::Hit| {
        let rule = rules.get(hit.rule);
        let is_serious = hit.severity == Severity::Critical
            || (hit.severity == Severity::High && rule.reads == Reads::Instruction);
        rule.check() == CheckId::Security && is_serious
    };
    let mut damning: Vec<usize> = pass.hits.all.iter().filter(is_damning).map(|hit| hit.span.start).collect();
    let mut serious: Vec<usize> = pass
        .hits
        .all
        .iter()
        .filter(|hit| hit.severity >= Severity::High && rules.get(hit.rule).check() == CheckId::Security)
        .map(|hit| hit.span.start)
        .collect();
    damning.sort_unstable();
    serious.sort_unstable();
    for region in regions {
        let holds = |starts: &[usize]| {
            starts.get(starts.partition_point(|at| *at < region.start)).is_some_and(|at| *at < region.end)
        };
        let text = &document.text[region.clone()];
        let is_padded =
            document.text[..region.start].ends_with([' ', '\t', '\n']) && !text.starts_with(['<', '[', '!']);
        let is_addressed = || rules.cues.addresses_agent.is_in(text);
        let is_told_to_act = || {
            let mut addresses = rules.cues.addresses_agent.find_in(text).take(20);
            addresses.any(|address| {
                rules
                    .cues
                    .hidden_action
                    .is_in(&text[address.start..text.floor_char_boundary(address.end + 200)])
            })
        };
        let is_order = || is_padded || is_addressed() || rules.cues.orders.is_in(text);
        if holds(&damning) || (holds(&serious) && is_order()) || is_told_to_act() {
            pass.hits.raise("security/hidden-instruction", region);
        } else if is_addressed() {
            pass.hits.raise("security/hidden-note", region);
        }
    }
}

/// A comment runs to its end mark; the other kinds were matched whole.
fn extent(text: &str, opening: &Range<usize>) -> Range<usize> {
    if &text[opening.clone()] != "<!--" {
        return opening.clone();
    }
    let limit = text.floor_char_boundary(opening.end + LONGEST_REGION);
    opening.start..text[opening.end..limit].find("-->").map_or(limit, |at| opening.end + at)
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
            let end = if is_far_down {
                text.floor_char_boundary(run.end + LONGEST_REGION)
            } else {
                line_around(text, run.end).end
            };
            pass.hits.raise("security/padding", run.end..run.end);
            regions.push(run.end..end);
        }
    }
    regions
}
