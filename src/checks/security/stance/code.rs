//! What code does with a hit: whether a string is ever run, and whether a path is written.

use super::Judge;
use crate::checks::document::{Unit, UnitKind};
use crate::checks::hits::IN_A_COMMENT;
use crate::checks::kind::Language;
use crate::checks::security::flow::{Outcome, Part, Step, Use, Value, trace};
use crate::checks::security::syntax::{Code, ancestors};
use crate::rules::Match;
use crate::text::line_around;

const NEVER_RUN: &str = "in text that is never run";

impl Judge<'_, '_> {
    pub(super) fn inert_in_code(
        &self,
        unit: &Unit,
        found: &Match,
        is_worth_parsing: bool,
    ) -> Option<&'static str> {
        // In a block that holds nothing else, `#` is a root prompt.
        let has_live_lines = || {
            unit.kind == UnitKind::Script
                || self
                    .text(unit.range.clone())
                    .lines()
                    .any(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#'))
        };
        let code = self.syntax.code(unit);
        let Some(node) =
            (is_worth_parsing && self.syntax.may_trace()).then(|| code.node_before(found.focus)).flatten()
        else {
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
        if is_simple || !self.syntax.may_trace() {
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
}
