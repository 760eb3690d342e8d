//! What `rules` prints.

use std::fmt::Write;

use crate::model::{CheckId, RuleRow};
use crate::report::style::{BOLD, Cell, columns, severity_style};
use crate::rules::{Example, Rule, owasp};
use crate::text::{inert_line, shorten};

pub fn rule_list(rules: &[RuleRow]) -> String {
    let row = |rule: &RuleRow| {
        vec![
            Cell::text(&rule.rule),
            Cell::text(rule.severity.as_str()).styled(severity_style(rule.severity)),
            Cell::text(rule.owasp.as_deref().unwrap_or_default()),
            Cell::text(&rule.title),
        ]
    };
    columns(&rules.iter().map(row).collect::<Vec<_>>())
}

pub fn rule_explanation(row: &RuleRow, rule: Option<&Rule>) -> String {
    let style = severity_style(row.severity);
    let [title, reason, fix] = [&row.title, &row.reason, &row.fix].map(|text| inert_line(text));
    let mut out = format!(
        "{BOLD}{}{BOLD:#} ({style}{}{style:#})\n{title}\n\nwhy: {reason}\nfix: {fix}\n",
        row.rule, row.severity
    );
    if let Some(risk) = owasp::risk_of(&row.rule) {
        let _ = writeln!(out, "{}: {} {}", owasp::NAME, risk.id, risk.name);
    }
    for (heading, examples) in
        rule.into_iter().flat_map(|rule| [("Flags", &rule.flags), ("Passes", &rule.passes)])
    {
        let bodies = examples.iter().filter_map(|example| match example {
            Example::Body(body) if !body.contains("{repeat:") => {
                Some(format!("  {}\n", shorten(&inert_line(body), 100)))
            }
            _ => None,
        });
        let bodies: String = bodies.take(3).collect();
        if !bodies.is_empty() {
            let _ = write!(out, "\n{BOLD}{heading}{BOLD:#}\n{bodies}");
        }
    }
    out
}

/// `docs/rules.md`.
pub fn rule_reference(rules: &[RuleRow]) -> String {
    let mut out = String::from(
        "# Rules\n\nMade by `catalog rules --markdown` from `data/rules`. Context can lower a finding below its rule's \
         severity: see [checks](checks.md).\n",
    );
    for check in CheckId::ALL {
        let _ = write!(
            out,
            "\n## {check}\n\n| rule | severity | OWASP | finds | why | fix |\n|---|---|---|---|---|---|\n"
        );
        for rule in rules.iter().filter(|rule| rule.check_id == *check) {
            let cells = [&rule.title, &rule.reason, &rule.fix]
                .map(|text| inert_line(text).replace('|', "\\|"))
                .join(" | ");
            let _ = writeln!(
                out,
                "| `{}` | {} | {} | {cells} |",
                rule.rule,
                rule.severity,
                rule.owasp.as_deref().unwrap_or_default()
            );
        }
    }
    out
}
