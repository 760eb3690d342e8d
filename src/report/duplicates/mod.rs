//! Duplicates, hits and one skill's dossier, for a terminal.

mod dossier;
mod hits;
mod summary;

pub use dossier::{Triaged, dossier_text, package_text};
pub use hits::{explanation_text, search_text, similar_text};
pub use summary::{share_text, summary_text};

use super::style::{self, BAD, BOLD, DIM, verdict_style};
use crate::model::{TamperedCopy, Verdict};
use crate::text::inert_line;

fn counted(number: usize, noun: &str) -> String {
    style::counted(number as u64, noun)
}

fn thousands(number: usize) -> String {
    style::thousands(number as u64)
}

/// Rounded down, so that nothing under a threshold is shown as on it.
fn score(value: f64) -> String {
    format!("{:.3}", (value * 1000.0 + 1e-9).floor() / 1000.0)
}

fn percent(share: f64) -> String {
    format!("{}%", (share * 100.0 + 1e-9).floor())
}

fn tampered_text(copy: &TamperedCopy) -> String {
    let (verdict, style) = (Verdict::name_of(copy.verdict), verdict_style(copy.verdict));
    let mut out = format!(
        "{BAD}tampered{BAD:#}  {BOLD}{}{BOLD:#}  {style}{verdict}{style:#}\n  copies {} (holds {} of it, similarity {})\n",
        inert_line(&copy.skill_id),
        inert_line(&copy.original),
        percent(copy.containment),
        score(copy.body_similarity),
    );
    for reason in &copy.reasons {
        out += &format!("  {}\n", inert_line(reason));
    }
    for added in &copy.added_lines {
        let line = added.line.map(|line| format!(":{line}")).unwrap_or_default();
        out += &format!("    + {DIM}{}{line}{DIM:#}  {}\n", inert_line(&added.file), added.text);
    }
    if copy.more_added_lines > 0 {
        out += &format!("    {DIM}and {}{DIM:#}\n", counted(copy.more_added_lines, "more added line"));
    }
    out + "\n"
}
