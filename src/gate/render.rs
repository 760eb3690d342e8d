//! A judgement for a terminal, and for a pull request.

use std::fmt::Write;

use anstyle::Style;

use super::Kind;
use super::judgement::{Judgement, Outcome};
use crate::report::lift::{forest_text, interval_heading, interval_text, signed};
use crate::report::style::{BAD, BOLD, Cell, DIM, GOOD, WARN, columns};
use crate::text::inert_line;

/// GitHub takes 65,536 characters in a pull request's description.
const LONGEST_DIFF: usize = 50_000;

fn style_of(outcome: Outcome) -> Style {
    match outcome {
        Outcome::Passed => GOOD,
        Outcome::Failed => BAD,
        Outcome::Incomplete => WARN,
        Outcome::Skipped => DIM,
    }
}

impl Judgement {
    fn headline(&self) -> (Outcome, String) {
        let named = |outcome| {
            let names = self.checks.iter().filter(|check| check.status == outcome).map(|check| check.check);
            names.collect::<Vec<_>>().join(", ")
        };
        match (self.failed(), self.lacks_evidence()) {
            (true, _) => (Outcome::Failed, format!("failed on {}", named(Outcome::Failed))),
            (_, true) => (
                Outcome::Incomplete,
                format!("cannot pass without evidence on {}", named(Outcome::Incomplete)),
            ),
            _ => (Outcome::Passed, "passed".into()),
        }
    }

    fn subject(&self) -> String {
        match (&self.name, self.kind) {
            (Some(name), _) => name.to_string(),
            (None, Kind::Skill) => "skill".into(),
            (None, kind) => format!("{kind} description"),
        }
    }

    pub fn to_text(&self) -> String {
        let mut table = Vec::new();
        for check in &self.checks {
            let status = Cell::text(check.status.as_str()).styled(style_of(check.status));
            table.push(vec![status, Cell::text(check.check), Cell::text(&check.reason)]);
            table.extend(
                check
                    .items
                    .iter()
                    .map(|item| vec![Cell::text(""), Cell::text(""), Cell::text(format!("  {item}"))]),
            );
        }
        let lift = if self.lift.is_empty() { String::new() } else { forest_text(&self.lift) + "\n" };
        let (outcome, headline) = self.headline();
        let style = style_of(outcome);
        format!("{}\n{lift}{BOLD}{}{BOLD:#}: {style}{headline}{style:#}\n", columns(&table), self.subject())
    }

    pub fn to_markdown(&self) -> String {
        let mut out = format!("## {}: {}\n\n", code(&self.subject()), self.headline().1);
        out += "| check | result | evidence |\n|---|---|---|\n";
        for check in &self.checks {
            let items: String =
                check.items.iter().map(|item| format!("<br>{}", code(item).replace('|', "\\|"))).collect();
            let _ =
                writeln!(out, "| {} | {} | {}{items} |", check.check, check.status, escaped(&check.reason));
        }
        if !self.lift.is_empty() {
            let heading = interval_heading(&self.lift);
            let _ = writeln!(
                out,
                "\n### Held-out lift\n\n| dimension | cases | baseline | candidate | lift | {heading} | method |"
            );
            out += "|---|--:|--:|--:|--:|--:|---|\n";
        }
        for row in &self.lift {
            let [before, after] =
                [row.baseline, row.with_skill].map(|it| it.map_or("-".into(), |it| format!("{it:.2}")));
            let cases = row.n_cases.map_or("-".into(), |cases| cases.to_string());
            let (dimension, lift, interval) = (escaped(&row.dimension), signed(row.lift), interval_text(row));
            let _ = writeln!(
                out,
                "| {dimension} | {cases} | {before} | {after} | {lift} | {interval} | {} |",
                row.method
            );
        }
        if let Some((old, new)) = self.baseline_digest.as_ref().zip(self.candidate_digest.as_ref()) {
            let _ = writeln!(out, "\nBaseline `{old}`, candidate `{new}`.");
        }
        let shown = &self.diff[..self.diff.floor_char_boundary(LONGEST_DIFF)];
        let rest = if shown.len() < self.diff.len() { "\n[the rest is left out]" } else { "" };
        let fence = "`".repeat(longest_backtick_run(shown).max(2) + 1);
        let _ = writeln!(out, "\n### Diff\n\n{fence}diff\n{}{rest}\n{fence}", shown.trim_end_matches('\n'));
        out
    }
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// A code span, in which nothing links, mentions or renders.
fn code(text: &str) -> String {
    let ticks = "`".repeat(longest_backtick_run(text) + 1);
    let padding = if text.contains('`') { " " } else { "" };
    format!("{ticks}{padding}{text}{padding}{ticks}")
}

fn escaped(text: &str) -> String {
    let escape = |c: char| ["\\`*_[]<>|&#!~@$".contains(c).then_some('\\'), Some(c)];
    inert_line(text).chars().flat_map(escape).flatten().collect()
}
