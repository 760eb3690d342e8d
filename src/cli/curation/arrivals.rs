//! What `install` and `update` say, and how they exit.

use std::fmt::Write;

use super::libraries::Within;
use crate::cli::context::Context;
use crate::cli::reply::{Reply, Status};
use crate::library::{Arrival, Difference, Outcome};
use crate::model::{Result, Verdict};
use crate::report::changes::{detail, version_note};
use crate::report::style::{BAD, BOLD, GOOD, PLAIN, WARN, severity_style, thousands, verdict_style};
use crate::text::{inert_line, inert_lines, shorten};

const MOST_FINDINGS: usize = 10;

/// `in_full` shows unchanged skills, and each patch.
pub fn reply(mut arrivals: Vec<Within<Arrival>>, in_full: bool, context: &Context) -> Result<Reply> {
    for reason in arrivals.iter_mut().filter_map(|arrival| arrival.item.reason.as_mut()) {
        *reason = context.console.tidy(reason);
    }
    let arrivals = &arrivals[..];
    let count = |outcome| arrivals.iter().filter(|arrival| arrival.item.outcome == outcome).count() as u64;
    let status =
        Status::of_gate(count(Outcome::Blocked) > 0, count(Outcome::Unproven) + count(Outcome::Failed) > 0);
    context.reply(status, &serde_json::json!({ "skills": arrivals }), || {
        let mut text = String::new();
        for Within { item, .. } in arrivals {
            if in_full || item.outcome != Outcome::Unchanged || item.reason.is_some() {
                describe(&mut text, item, in_full);
            }
        }
        let seen = Outcome::ALL.iter().filter(|outcome| count(**outcome) > 0);
        let totals: Vec<String> =
            seen.map(|outcome| format!("{} {outcome}", thousands(count(*outcome)))).collect();
        match arrivals {
            [] => text + "No skill is installed from a source.\n",
            [_] => text,
            _ => format!("{text}{BOLD}{}{BOLD:#}\n", totals.join(", ")),
        }
    })
}

fn describe(text: &mut String, arrival: &Arrival, in_full: bool) {
    let style = match arrival.outcome {
        Outcome::Installed | Outcome::Updated | Outcome::Allowed => GOOD,
        Outcome::Unchanged => PLAIN,
        Outcome::Skipped | Outcome::Unproven => WARN,
        Outcome::Blocked | Outcome::Failed => BAD,
    };
    let _ = write!(text, "{style}{}{style:#} {BOLD}{}{BOLD:#}", arrival.outcome, inert_line(&arrival.name));
    if let Some(trust) = arrival.trust {
        let (style, verdict) = (verdict_style(arrival.verdict), Verdict::name_of(arrival.verdict));
        let _ = write!(text, " ({style}{verdict}{style:#}, {trust} source)");
    }
    let _ = writeln!(
        text,
        "{}",
        arrival.reason.as_ref().map(|why| format!(": {}", inert_line(why))).unwrap_or_default()
    );
    for finding in arrival.findings.iter().take(MOST_FINDINGS) {
        let style = severity_style(finding.severity);
        let line = format!("{}  {}  {}", finding.place(), finding.rule, shorten(finding.quote(), 120));
        let _ = writeln!(text, "  {style}{}{style:#}  {}", finding.severity, inert_line(&line));
    }
    if arrival.findings.len() > MOST_FINDINGS {
        let _ = writeln!(
            text,
            "  and {} more; `catalog validate` shows them all",
            arrival.findings.len() - MOST_FINDINGS
        );
    }
    for gap in &arrival.unchecked {
        let _ = writeln!(text, "  not checked: {}", inert_line(gap));
    }
    if let Some(difference) = &arrival.difference {
        describe_difference(text, difference, in_full);
    }
}

fn describe_difference(text: &mut String, Difference { files, patch, changes }: &Difference, in_full: bool) {
    if let Some(row) = changes.first().map(|change| &change.row) {
        if row.rug_pull {
            let why = format!("{} ({})", row.reasons.join("; "), version_note(row));
            let _ = writeln!(text, "  {BAD}rug pull{BAD:#}: {}", inert_line(&why));
            for line in &row.lines {
                let _ = writeln!(text, "    {}", inert_line(line));
            }
        }
        if row.version_moved == Some(true) || row.new_finding_count + row.fixed_finding_count > 0 {
            let _ = writeln!(text, "  {}", inert_line(&detail(row)));
        }
    }
    for (mark, file) in files.marked() {
        let _ = writeln!(text, "  {mark} {}", inert_line(file));
    }
    if in_full {
        text.push_str(&inert_lines(patch));
    }
}
