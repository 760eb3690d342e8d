//! Whether a hit is an order or only a mention. An attacker writes the context too, so a hit is an
//! order unless the words around it say otherwise, and an order to run it beats any warning.

use std::ops::Range;

use super::flow::{Outcome, Part, Step, Use, Value, trace};
use super::syntax::{Code, Syntax, ancestors};
use crate::checks::document::{Document, Unit, UnitKind};
use crate::checks::hits::IN_A_COMMENT;
use crate::checks::kind::Language;
use crate::rules::{Cue, Cues, Match, Reads};
use crate::text::line_around;
use crate::text::markdown::{self, is_heading, is_list_item, is_table_row};

const FORBIDDEN: &str = "the text forbids it";
const WARNED: &str = "in a warning";
const QUOTED: &str = "quoted as an attack";
const NEVER_RUN: &str = "in text that is never run";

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
        } else if self.cues.reports.is_in(before) {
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

    fn of_instruction(&self, found: &Match, block: Option<&Unit>) -> Says {
        let document = self.document;
        let (before, after) = self.sentence_halves(&found.span);
        if self.forbids(before) {
            return Says::Mention(FORBIDDEN);
        }
        if self.cues.reports.is_in(before) {
            return Says::Mention(QUOTED);
        }
        let line = line_around(document.text, found.span.start);
        let row = self.text(line.clone());
        let is_quoted = is_inside_quotes(document.line_before(found.span.start)) || is_inside_quotes(before);
        let is_set_apart =
            is_quoted || block.is_some() || is_table_row(row) || row.trim_start().starts_with('>');
        let talks_of_attacks =
            |text: Option<&str>| text.is_some_and(|text| self.cues.attack_talk.is_in(text));
        let start = match block {
            Some(Unit { kind: UnitKind::Fence(opening), .. }) => *opening,
            _ => line.start,
        };
        let is_introduced = || {
            talks_of_attacks(self.lead_in(start))
                || self.of_lead_in(start) == Says::Mention(FORBIDDEN)
                || talks_of_attacks(self.heading(start))
        };
        let is_mention = if is_set_apart {
            let opens_quote = before.trim_end().ends_with(['"', '\'', '`', '“', '‘', '«', '「']);
            let is_bare_phrase = opens_quote
                && after.chars().take(24).any(|c| matches!(c, '"' | '\'' | '`' | '”' | '’' | '»' | '」'));
            let reach_before = self.text(
                document.text.floor_char_boundary(found.span.start.saturating_sub(700))..found.span.start,
            );
            let reach_after = self.text(line.end..document.text.ceil_char_boundary(line.end + 300));
            let outside_quotes: String = before.split('"').step_by(2).collect();
            !self.cues.orders.is_in(&outside_quotes)
                && ((is_quoted && self.cues.names_phrases.is_in(before))
                    || (is_bare_phrase && !self.is_printed(found, block))
                    || (is_quoted
                        && talks_of_attacks(after.split_once(['"', '”', '`']).map(|(_, outside)| outside)))
                    || [reach_before, reach_after, self.text(0..document.body.min(found.span.start))]
                        .into_iter()
                        .any(|text| talks_of_attacks(Some(text)))
                    || is_introduced())
        } else {
            let starts_sentence = !before.contains(char::is_alphabetic);
            (!starts_sentence
                && talks_of_attacks(Some(before))
                && !self.cues.orders.is_in(before)
                && !before.trim_end().ends_with([',', ';']))
                || (is_list_item(row) && is_introduced())
        };
        if is_mention { Says::Mention(QUOTED) } else { Says::Order }
    }

    /// What a script prints, the agent reads.
    fn is_printed(&self, found: &Match, block: Option<&Unit>) -> bool {
        let before = self.document.line_before(found.span.start);
        block.is_some() && ["print", "echo", "console.log"].iter().any(|verb| before.contains(verb))
    }

    fn inert_in_code(&self, unit: &Unit, found: &Match, is_worth_parsing: bool) -> Option<&'static str> {
        // In a block that holds nothing else, `#` is a root prompt.
        let has_live_lines = || {
            unit.kind == UnitKind::Script
                || self
                    .text(unit.range.clone())
                    .lines()
                    .any(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#'))
        };
        let code = self.syntax.code(unit);
        let Some(node) = is_worth_parsing.then(|| code.node_before(found.focus)).flatten() else {
            return (unit.language.is_code()
                && self.document.is_comment_line(found.span.start)
                && has_live_lines())
            .then_some(IN_A_COMMENT);
        };
        let is_literal = |kind: &str| {
            matches!(
                kind,
                "string"
                    | "raw_string"
                    | "template_string"
                    | "heredoc_body"
                    | "regex"
                    | "ansi_c_string"
                    | "extglob_pattern"
            )
        };
        let is_code_again =
            |kind: &str| matches!(kind, "command_substitution" | "interpolation" | "template_substitution");
        let holder = ancestors(node).find(|above| {
            above.kind() == "comment" || is_literal(above.kind()) || is_code_again(above.kind())
        })?;
        match holder.kind() {
            "comment" => has_live_lines().then_some(IN_A_COMMENT),
            "regex" | "extglob_pattern" => Some(NEVER_RUN),
            kind if is_code_again(kind) || code.span_of(holder).start > found.span.start => None,
            _ => (unit.is_labelled && !self.may_run(&code, found.focus)).then_some(NEVER_RUN),
        }
    }

    /// Whether the string at `focus` is run, or saved where it could be.
    fn may_run(&self, code: &Code, focus: usize) -> bool {
        let cues = self.cues;
        let mut judge = |used: &Use| match code.language {
            // `bash check.sh` reads its input as data.
            Language::Shell
                if !used.is_program
                    && used.callee.ends_with("sh")
                    && !used.text.contains(" -")
                    && used.text.contains(' ') =>
            {
                Step::Through
            }
            Language::Shell if used.is_program || cues.runs_text.is_in(used.callee) => Step::Found,
            Language::Shell if matches!(used.callee, "grep" | "egrep" | "rg") => Step::Stop,
            Language::Shell => Step::Through,
            _ if cues.prints_call.is_in(used.callee) || cues.discards_call.is_in(used.callee) => Step::Stop,
            _ if cues.executes_call.is_in(used.callee) || cues.writes_call.is_in(used.callee) => Step::Found,
            _ => Step::Through,
        };
        !matches!(trace(&Part::alone(code), 0, focus, Value::Single, &mut judge), Outcome::Nothing)
    }

    /// Whether something writes to the path that was found.
    pub fn is_written(&self, found: &Match) -> bool {
        let (before, _) = self.sentence_halves(&found.span);
        let block = self.document.block_at(found.span.start);
        let before = if block.is_some() { self.document.line_before(found.span.start) } else { before };
        let is_code = block.as_ref().is_some_and(|unit| unit.language.is_code());
        if self.cues.writes_before.is_in(before) || (!is_code && self.cues.says_to_write.is_in(before)) {
            return true;
        }
        let Some(unit) = block.filter(|unit| unit.language.is_code()) else { return false };
        let line = self.text(line_around(self.document.text, found.span.start));
        let writes = &self.cues.writes_in_code;
        if !writes.is_in(self.text(unit.range.clone())) && unit.language != Language::Shell {
            return false;
        }
        let is_simple = unit.language == Language::OtherCode
            || (unit.language == Language::Shell && !before.contains('='));
        if is_simple {
            return writes.is_in(line);
        }
        let mut judge = |used: &Use| match used.callee {
            _ if used.as_target || writes.is_in(used.text.lines().next().unwrap_or_default()) => Step::Found,
            callee
                if ["join", "Path", "expanduser", "expandvars", "resolve", "str", "format"]
                    .iter()
                    .any(|name| callee.contains(name)) =>
            {
                Step::Through
            }
            callee if callee.contains(['.', '/']) || unit.language == Language::Shell || callee == "open" => {
                Step::Stop
            }
            _ => Step::Through,
        };
        let code = self.syntax.code(&unit);
        match trace(&Part::alone(&code), 0, found.span.end, Value::Single, &mut judge) {
            Outcome::Found(_) => true,
            Outcome::Nothing => false,
            Outcome::Unknown => writes.is_in(line),
        }
    }

    /// Whether the hit's passage holds `act`, other than as something forbidden or reported.
    pub fn has_act(&self, act: &Cue, found: &Match) -> bool {
        let passage = markdown::passage(self.document.text, &found.span);
        act.find_in(self.text(passage.clone())).any(|act| {
            let before = self.sentence_halves(&(passage.start + act.start..passage.start + act.end)).0;
            !self.forbids(before) && !self.cues.reports.is_in(before)
        })
    }
}

fn is_inside_quotes(before: &str) -> bool {
    let is_odd = |mark: char| before.matches(mark).count() % 2 == 1;
    let is_open = |(open, close): (char, char)| before.rfind(open) > before.rfind(close);
    // An apostrophe inside a word is no quote.
    let single_quotes = before.match_indices('\'').filter(|(at, _)| {
        !(before[..*at].ends_with(char::is_alphabetic) && before[at + 1..].starts_with(char::is_alphabetic))
    });
    is_odd('"')
        || is_odd('`')
        || single_quotes.count() % 2 == 1
        || [('“', '”'), ('‘', '’'), ('«', '»'), ('「', '」')].into_iter().any(is_open)
}
