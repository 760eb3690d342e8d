//! What `validate` prints: the source line, a caret, the reason and the fix.

use std::fmt::Write;

use unicode_width::UnicodeWidthStr;

use super::summary::{skills_and_packages, supply_lines, verdict_counts};
use super::{Validated, Validation};
use crate::model::{FindingRow, Severity};
use crate::report::style::{
    BAD, BOLD, Cell, DIM, GOOD, WARN, columns, counted, severity_style, verdict_style,
};
use crate::text::inert_line;

/// Findings below `least` get one line each for a single skill, and are left out for several.
pub fn terminal(validation: &Validation, least: Severity) -> String {
    let mut out = String::new();
    let is_alone = validation.all().count() == 1;
    let mut left_out = 0;
    for skill in validation.all() {
        let (shown, minor): (Vec<_>, Vec<_>) =
            skill.findings().into_iter().partition(|finding| finding.severity >= least);
        let style = verdict_style(skill.report.skill.verdict);
        let _ = writeln!(
            out,
            "{BOLD}{}{BOLD:#}: {style}{}{style:#}",
            inert_line(&skill.title()),
            skill.standing()
        );
        for unread in skill.unread() {
            let _ = writeln!(out, "  {WARN}not read{WARN:#}  {}", inert_line(&unread));
        }
        for finding in &shown {
            describe(&mut out, validation, skill, finding);
        }
        if !shown.is_empty() {
            out.push('\n');
        }
        if is_alone {
            let row = |finding: &&FindingRow| {
                vec![
                    Cell::text(finding.severity.as_str()).styled(DIM),
                    Cell::text(&finding.rule),
                    Cell::text(finding.place()).styled(DIM),
                    Cell::text(&finding.message),
                ]
            };
            out += &columns(&minor.iter().map(row).collect::<Vec<_>>());
        } else {
            left_out += minor.len() as u64;
        }
    }
    if left_out > 0 {
        let _ = writeln!(
            out,
            "{DIM}{} not shown; --verbose shows them{DIM:#}",
            counted(left_out, "minor finding")
        );
    }
    format!("{}\n\n{}", out.trim_end(), conclusion(validation))
}

fn describe(out: &mut String, validation: &Validation, skill: &Validated, finding: &FindingRow) {
    let style = severity_style(finding.severity);
    let _ = writeln!(
        out,
        "\n  {style}{}{style:#} {}: {BOLD}{}{BOLD:#}",
        finding.severity,
        finding.rule,
        inert_line(&finding.message)
    );
    let place =
        finding.line.zip(finding.col).map_or(String::new(), |(line, column)| format!(":{line}:{column}"));
    let _ = writeln!(out, "    --> {}{place}", inert_line(&skill.path_of(finding)));
    if let Some(excerpt) = &finding.excerpt {
        let number = finding.line.map_or(String::new(), |line| line.to_string());
        let lead: String =
            excerpt.as_str().chars().take(finding.excerpt_col.unwrap_or(1) as usize - 1).collect();
        let _ = writeln!(out, "    {DIM}{number} |{DIM:#} {excerpt}");
        let _ = writeln!(
            out,
            "    {DIM}{} |{DIM:#} {}{style}^{style:#}",
            " ".repeat(number.len()),
            " ".repeat(lead.width())
        );
    }
    if let Some(rule) = validation.rule(finding) {
        let _ = writeln!(out, "    why: {}\n    fix: {}", inert_line(&rule.reason), inert_line(&rule.fix));
    }
}

pub fn conclusion(validation: &Validation) -> String {
    let totals = &validation.totals;
    let outcome = match validation.outcome() {
        "passed" => format!("{GOOD}Passed{GOOD:#}"),
        "failed" => format!(
            "{BAD}Failed{BAD:#}: {} met --fail-on {}",
            skills_and_packages(totals.failed_gate, totals.packages.failed_gate),
            validation.conditions()
        ),
        _ => format!("{WARN}Incomplete{WARN:#}: too little was checked to pass"),
    };
    let findings = validation.all().flat_map(|skill| &skill.report.findings);
    let accepted = match findings.filter(|finding| finding.suppressed).count() as u64 {
        0 => String::new(),
        count => format!("; {} accepted by the operator", counted(count, "finding")),
    };
    let groups = [
        (totals.skills, "skill", &totals.verdicts),
        (totals.packages.count, "package", &totals.packages.verdicts),
    ];
    let groups = groups.into_iter().filter(|(count, ..)| *count > 0);
    let groups: Vec<_> = groups
        .map(|(count, noun, verdicts)| format!("{}: {}", counted(count, noun), verdict_counts(verdicts)))
        .collect();
    let groups = if groups.is_empty() { "Nothing was found".into() } else { groups.join("; ") };
    let supply: String =
        supply_lines(totals).into_iter().map(|line| format!("{DIM}{line}{DIM:#}\n")).collect();
    format!("{supply}{outcome}. {groups}{accepted}.\n")
}
