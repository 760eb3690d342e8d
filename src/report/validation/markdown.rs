//! A report to paste into a pull request.

use std::fmt::Write;

use super::Validation;
use super::summary::skills_and_packages;
use crate::text::inert_line;

/// Text as a table cell that renders as itself. Character references are decoded after Markdown is
/// parsed, and GitHub finds no link, mention or emoji inside `<code>`.
fn literal(text: &str) -> String {
    let escaped: String = inert_line(text)
        .chars()
        .map(|c| {
            if c.is_ascii_punctuation() && !matches!(c, ',' | '-' | '/' | ';' | '=' | '?' | '\'' | '"') {
                format!("&#{};", c as u32)
            } else {
                c.into()
            }
        })
        .collect();
    if text.is_empty() { escaped } else { format!("<code>{escaped}</code>") }
}

pub fn markdown(validation: &Validation) -> String {
    let totals = &validation.totals;
    let mut out = format!(
        "# Skill validation: {}\n\n{}, of which {} met `--fail-on {}`.\n",
        validation.outcome(),
        skills_and_packages(totals.skills + totals.packages.count, totals.packages.count),
        totals.failed_gate,
        validation.conditions()
    );
    for skill in validation.all() {
        let _ = write!(out, "\n## {}\n\n{}\n", literal(&skill.title()), skill.standing());
        for unread in skill.unread() {
            let _ = write!(out, "\nNot read: {}\n", literal(&unread));
        }
        let findings = skill.findings();
        if !findings.is_empty() {
            out.push_str("\n| severity | rule | where | finding | text | fix |\n|---|---|---|---|---|---|\n");
        }
        for finding in findings {
            let excerpt = finding.excerpt.as_ref().map_or("", |excerpt| excerpt.as_str());
            let fix = validation
                .rule(finding)
                .map_or(String::new(), |rule| inert_line(&rule.fix).replace('|', "\\|"));
            let cells = [finding.place().as_str(), &finding.message, excerpt].map(literal).join(" | ");
            let _ = writeln!(out, "| {} | `{}` | {cells} | {fix} |", finding.severity, finding.rule);
        }
    }
    out
}
