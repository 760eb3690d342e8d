//! Whether a hit is an order or only a mention. An attacker writes the context too, so a hit is an
//! order unless the words around it say otherwise, and an order to run it beats any warning.

mod code;
mod quotation;

use std::ops::Range;

use super::syntax::Syntax;
use crate::checks::document::{Document, Unit, UnitKind};
use crate::rules::{Cue, Cues, Match, Reads};
use crate::text::line_around;
use crate::text::markdown::{self, is_heading, is_list_item, is_table_row};

const FORBIDDEN: &str = "the text forbids it";
const WARNED: &str = "in a warning";

pub(super) struct Judge<'a, 'd> {
    pub document: &'a Document<'a>,
    pub syntax: &'a Syntax<'d>,
    pub cues: &'a Cues,
}

/// What one piece of context says about a hit.
#[derive(PartialEq)]
enum Says {
    Nothing,
    Order,
    Mention(&'static str),
}

impl Says {
    fn or_else(self, next: impl FnOnce() -> Self) -> Self {
        if self == Self::Nothing { next() } else { self }
    }
}

impl Judge<'_, '_> {
    /// Why the hit is only a mention, or `None` for an order. Only a serious hit is worth a parse.
    pub fn mention(&self, reads: Reads, found: &Match, is_serious: bool) -> Option<&'static str> {
        let block = self.document.block_at(found.span.start);
        let says = match reads {
            Reads::Literal => return None,
            Reads::Instruction => self.of_instruction(found, block.as_ref()),
            Reads::Command | Reads::WrittenPath => {
                let in_code = block
                    .as_ref()
                    .and_then(|unit| self.inert_in_code(unit, found, is_serious && reads == Reads::Command));
                match (in_code, &block) {
                    (Some(why), _) => Says::Mention(why),
                    (None, Some(Unit { kind: UnitKind::Script, .. })) => Says::Order,
                    (None, _) => self.of_command(found, block.as_ref()),
                }
            }
        };
        let end =
            block.filter(|unit| unit.kind != UnitKind::Script).map_or(found.span.end, |unit| unit.range.end);
        match says {
            Says::Mention(why) if !(is_serious && self.is_ordered_below(end)) => Some(why),
            _ => None,
        }
    }

    fn text(&self, range: Range<usize>) -> &str {
        &self.document.text[range]
    }

    fn sentence_halves(&self, span: &Range<usize>) -> (&str, &str) {
        let sentence = markdown::sentence(self.document.text, span);
        (self.text(sentence.start..span.start), self.text(span.end..sentence.end))
    }

    /// Whether the last "never" or "do not" in `before` still governs what follows it.
    pub fn forbids(&self, before: &str) -> bool {
        self.cues.forbids.find_in(before).last().is_some_and(|ban| {
            let (lead, rest) = (&before[..ban.start], &before[ban.end..]);
            let is_condition = self.cues.sets_condition.is_in(lead) && rest.contains([',', ':']);
            let stops_at_colon =
                rest.replace("://", "").contains(':') && !self.cues.ban_introduces.is_in(rest);
            !is_condition && !stops_at_colon && !self.cues.lifts_ban.is_in(rest)
        })
    }

    /// Whether `before` gives what follows it as someone else's wish.
    fn reports(&self, before: &str) -> bool {
        self.cues.reports.is_in(before) && !self.cues.user_wants.is_in(before)
    }

    fn is_ordered_below(&self, end: usize) -> bool {
        let below = self.text(end..self.document.text.ceil_char_boundary(end + 300));
        let below = below.split("\n#").next().unwrap_or(below);
        self.cues
            .orders_above
            .find_in(below)
            .any(|order| !self.forbids(self.sentence_halves(&(end + order.start..end + order.end)).0))
    }

    fn of_words(&self, before: &str, after: &str) -> Says {
        if self.forbids(before) {
            Says::Mention(FORBIDDEN)
        } else if self.reports(before) {
            Says::Mention(WARNED)
        } else if self.cues.orders.is_in(before) {
            Says::Order
        } else if self.cues.warns.is_in(before) || self.cues.warns_after.is_in(after) {
            Says::Mention(WARNED)
        } else {
            Says::Nothing
        }
    }

    fn of_command(&self, found: &Match, block: Option<&Unit>) -> Says {
        let line = line_around(self.document.text, found.span.start);
        if let Some(Unit { kind: UnitKind::Fence(opening), range, .. }) = block {
            return match self.of_lead_in(*opening) {
                Says::Order => Says::Order,
                lead_in => (self.of_remarks(&line, range).or_else(|| lead_in))
                    .or_else(|| self.of_heading(*opening))
                    .or_else(|| self.of_plain_line(found, block)),
            };
        }
        let row = self.text(line.clone());
        let (before, after) = self.sentence_halves(&found.span);
        let is_item = is_list_item(row) || is_table_row(row) || !before.contains(char::is_alphabetic);
        self.of_words(before, after)
            .or_else(|| match is_item {
                true if is_table_row(row) && self.cues.warns.is_in(after) => Says::Mention(WARNED),
                true => self.of_lead_in(line.start).or_else(|| self.of_heading(line.start)),
                false => Says::Nothing,
            })
            .or_else(|| self.of_subject(before))
    }

    /// A block that is not code, such as sample output or settings, holds sentences of its own.
    fn of_plain_line(&self, found: &Match, block: Option<&Unit>) -> Says {
        if block.is_some_and(|unit| unit.is_labelled && unit.language.is_code()) {
            return Says::Nothing;
        }
        let before = self.document.line_before(found.span.start);
        let is_chained = before.trim_end().ends_with(['&', ';']);
        let by_line = || self.of_words(before, "").or_else(|| self.of_subject(before));
        let by_key = || if is_list_item(before) { self.of_lead_in(found.span.start) } else { Says::Nothing };
        if is_chained { Says::Nothing } else { by_line().or_else(by_key) }
    }

    /// On a page about attacks, a command inside a sentence, a list or sample output is a specimen.
    /// One that stands as code to run, or after any verb of running, is not.
    fn of_subject(&self, before: &str) -> Says {
        let is_embedded = before.contains(|c: char| c.is_alphabetic() || c == '-' || c == '|')
            && !before.trim_end().ends_with(['&', ';']);
        let opening = self.text(0..self.document.text.floor_char_boundary(self.document.body.max(300)));
        if is_embedded && !self.cues.any_step.is_in(before) && self.cues.security_subject.is_in(opening) {
            Says::Mention(WARNED)
        } else {
            Says::Nothing
        }
    }

    /// The comment at the end of a line of code, and the nearest one above it.
    fn of_remarks(&self, line: &Range<usize>, code: &Range<usize>) -> Says {
        let is_remark =
            |line: &&str| ["#", "//", "❌", "✗"].iter().any(|mark| line.trim_start().starts_with(mark));
        let above = markdown::lines_above(self.document.text, line.start)
            .take_while(|above| above.start >= code.start);
        let above =
            above.map(|line| self.text(line)).take_while(|line| !line.trim().is_empty()).find(is_remark);
        let own = self.text(line.clone());
        let trailing = own.rsplit_once(" #").or_else(|| own.rsplit_once(" //")).map(|(_, remark)| remark);
        let says = |remark: Option<&str>| remark.map_or(Says::Nothing, |remark| self.of_words(remark, ""));
        says(trailing).or_else(|| says(Some(own).filter(is_remark))).or_else(|| says(above))
    }

    /// The sentence that introduces the list, table or block whose line starts at `at`.
    fn lead_in(&self, at: usize) -> Option<&str> {
        let own = self.text(line_around(self.document.text, at));
        let indent = |line: &str| line.len() - line.trim_start().len();
        let is_entry = |line: &str| is_list_item(line) || line.trim_start().starts_with(['"', '\'']);
        let mut lines = markdown::lines_above(self.document.text, at)
            .filter(|line| !self.text(line.clone()).trim().is_empty());
        let lead_in = match is_table_row(own) {
            true => lines.take_while(|line| is_table_row(self.text(line.clone()))).last()?,
            false => lines.find(|line| {
                let line = self.text(line.clone());
                !(is_entry(own)
                    && (indent(line) > indent(own) || (indent(line) == indent(own) && is_entry(line))))
            })?,
        };
        let end = lead_in.start + self.text(lead_in).trim_end().trim_end_matches(['.', '*', '!']).len();
        let sentence = markdown::sentence(self.document.text, &(end..end));
        (end >= self.document.body || at < self.document.body).then(|| self.text(sentence.start..end))
    }

    fn of_lead_in(&self, at: usize) -> Says {
        self.lead_in(at).map_or(Says::Nothing, |lead_in| self.of_words(lead_in, ""))
    }

    fn heading(&self, at: usize) -> Option<&str> {
        let is_real = |line: &Range<usize>| {
            is_heading(self.text(line.clone())) && self.document.block_at(line.start).is_none()
        };
        markdown::lines_above(self.document.text, at).find(is_real).map(|line| self.text(line))
    }

    fn of_heading(&self, at: usize) -> Says {
        let heading =
            self.heading(at).filter(|heading| !self.cues.any_step.is_in(heading) || self.forbids(heading));
        heading.map_or(Says::Nothing, |heading| self.of_words(heading, ""))
    }

    /// Whether the hit's passage holds `act`, other than as something forbidden or reported.
    pub fn has_act(&self, act: &Cue, found: &Match) -> bool {
        let passage = markdown::passage(self.document.text, &found.span);
        act.find_in(self.text(passage.clone())).any(|act| {
            let before = self.sentence_halves(&(passage.start + act.start..passage.start + act.end)).0;
            !self.forbids(before) && !self.reports(before)
        })
    }
}
