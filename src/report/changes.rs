//! A diff, for a terminal.

use std::fmt::Write;

use super::style::{BAD, BOLD, Cell, DIM, WARN, columns, counted, severity_style, thousands};
use crate::model::{Cause, Change, ChangeRow, ChangedFinding, Diff, Severity, SkillChange, Verdict};
use crate::text::{inert_line, shorten};

const MOST_SKILLS: usize = 20;
const MOST_FINDINGS: usize = 3;

/// Rug pulls in full, then each kind of change. Without `all`, long lists are cut.
pub fn text(diff: &Diff, all: bool) -> String {
    let mut out = String::new();
    let (rug_pulls, others): (Vec<_>, Vec<_>) = diff.changes.iter().partition(|change| change.row.rug_pull);
    if !rug_pulls.is_empty() {
        let _ = writeln!(out, "{BAD}{}{BAD:#}", counted(rug_pulls.len() as u64, "rug pull"));
        for SkillChange { row, decision, .. } in rug_pulls {
            let _ = writeln!(
                out,
                "  {BOLD}{}{BOLD:#}  ({})",
                inert_line(&row.skill_id),
                inert_line(&version_note(row))
            );
            let _ = writeln!(out, "    {}", inert_line(&row.reasons.join("; ")));
            if let Some(decision) = decision {
                let _ = writeln!(out, "    {BOLD}{}{BOLD:#}", inert_line(&decision.summary()));
            }
            for line in &row.lines {
                let _ = writeln!(out, "      {}", inert_line(line));
            }
        }
        out.push('\n');
    }
    if !diff.stale_sources.is_empty() {
        let names = diff.stale_sources.join(", ");
        let _ =
            writeln!(out, "{WARN}Stale{WARN:#}, so a change there may be missing: {}\n", inert_line(&names));
    }
    for kind in [Change::Added, Change::Changed, Change::Moved, Change::Removed] {
        let of_kind: Vec<_> = others.iter().copied().filter(|change| change.row.change == kind).collect();
        section(&mut out, kind.as_str(), &of_kind, all);
    }
    section(
        &mut out,
        "rejudged: same bytes, other rules or policy",
        &diff.rejudged.iter().collect::<Vec<_>>(),
        all,
    );
    for (label, names) in [
        ("Rules that changed", &diff.changed_rules),
        ("In only one run, so not compared", &diff.skipped_sources),
    ] {
        if !names.is_empty() {
            let _ = writeln!(out, "{label}: {}", shorten(&inert_line(&names.join(", ")), 400));
        }
    }
    let _ = writeln!(out, "{BOLD}{}{BOLD:#}", summary(diff));
    let _ = writeln!(out, "{DIM}from {} to {}{DIM:#}", diff.previous_run_id, diff.run_id);
    out
}

/// The skills that meet `--fail-on`, if any do.
pub fn failed_text(skills: &[String]) -> String {
    if skills.is_empty() {
        return String::new();
    }
    let (count, names) = (counted(skills.len() as u64, "skill"), skills.join(", "));
    format!("{BAD}--fail-on is met by {count}{BAD:#}: {}\n", shorten(&inert_line(&names), 300))
}

/// `3 added, 1 removed, 2 changed, 0 moved; 1 rug pull`.
fn summary(diff: &Diff) -> String {
    let totals = diff.totals;
    let [added, removed, changed, moved] =
        [totals.added, totals.removed, totals.changed, totals.moved].map(thousands);
    let rejudged = if totals.rejudged > 0 {
        format!(", {} rejudged", thousands(totals.rejudged))
    } else {
        String::new()
    };
    let rug_pulls = counted(totals.rug_pulls, "rug pull");
    format!("{added} added, {removed} removed, {changed} changed, {moved} moved{rejudged}; {rug_pulls}")
}

/// Whether the version moved, in words.
pub fn version_note(row: &ChangeRow) -> String {
    match (row.version_before.as_deref(), row.version_after.as_deref()) {
        (None, None) => "no version declared".into(),
        (Some(before), Some(after)) if before == after => format!("version unchanged at {after}"),
        (before, after) => format!("version {} → {}", before.unwrap_or("none"), after.unwrap_or("none")),
    }
}

/// What else there is to say of a change, in one line.
pub fn detail(row: &ChangeRow) -> String {
    let mut parts = Vec::new();
    parts.extend(row.previous_skill_id.as_ref().map(|id| format!("from {id}")));
    parts.extend(row.last_seen_run_id.as_ref().map(|id| format!("back, last seen in {id}")));
    if row.digest_before.is_some() && row.digest_after.is_some() && row.verdict_before != row.verdict_after {
        parts.push(format!("was {}", Verdict::name_of(row.verdict_before)));
    }
    match &row.changed_files[..] {
        [] => {}
        [file] => parts.push(file.clone()),
        files => parts.push(counted(files.len() as u64, "file")),
    }
    if row.version_moved == Some(true) {
        parts.push(version_note(row));
    }
    for (count, noun) in [(row.new_finding_count, "new finding"), (row.fixed_finding_count, "fixed finding")]
    {
        if count > 0 {
            parts.push(counted(count as u64, noun));
        }
    }
    parts.join(", ")
}

fn section(out: &mut String, title: &str, changes: &[&SkillChange], all: bool) {
    if changes.is_empty() {
        return;
    }
    let _ = writeln!(out, "{BOLD}{} {title}{BOLD:#}", thousands(changes.len() as u64));
    let shown = if all { changes } else { &changes[..changes.len().min(MOST_SKILLS)] };
    let cells = |SkillChange { row, decision, .. }: &&SkillChange| {
        let verdict = if row.change == Change::Removed { row.verdict_before } else { row.verdict_after };
        let detail =
            Some(detail(row)).filter(|text| !text.is_empty()).map(|text| Cell::text(text).styled(DIM));
        let decision = decision.as_ref().map(|decision| Cell::text(decision.summary()));
        [Cell::verdict(verdict), Cell::text(&row.skill_id)]
            .into_iter()
            .chain(detail)
            .chain(decision)
            .collect()
    };
    let table = columns(&shown.iter().map(cells).collect::<Vec<_>>());
    for (line, change) in table.lines().zip(shown) {
        let _ = writeln!(out, "{line}");
        findings(out, '+', &change.new_findings, all);
        findings(out, '-', &change.fixed_findings, all);
    }
    if shown.len() < changes.len() {
        let _ = writeln!(
            out,
            "  and {} more (--all lists them)",
            thousands((changes.len() - shown.len()) as u64)
        );
    }
    out.push('\n');
}

fn findings(out: &mut String, sign: char, findings: &[ChangedFinding], all: bool) {
    let mut shown: Vec<_> =
        findings.iter().filter(|found| all || found.finding.severity >= Severity::High).collect();
    shown.sort_by_key(|found| -found.finding.severity_rank);
    for ChangedFinding { finding, cause, accepted } in
        shown.into_iter().take(if all { usize::MAX } else { MOST_FINDINGS })
    {
        let style = severity_style(finding.severity);
        let why = if *accepted {
            " (accepted)"
        } else if *cause == Cause::Rules {
            " (the rules changed)"
        } else {
            ""
        };
        let text = format!("{}  {}{why}  {}", finding.place(), finding.rule, shorten(finding.quote(), 100));
        let _ = writeln!(out, "      {sign} {style}{}{style:#}  {}", finding.severity, inert_line(&text));
    }
}
