//! What `scan` prints.

use std::fmt::Write;

use crate::model::{Totals, Verdict};
use crate::report::style::{
    BAD, BOLD, Cell, DIM, columns, counted, severity_style, thousands, verdict_style,
};
use crate::text::shorten;

pub(super) fn verdict_counts(totals: &Totals) -> String {
    let counts = &totals.verdicts;
    let by_verdict = [
        (Some(Verdict::Dangerous), counts.dangerous),
        (Some(Verdict::Incomplete), counts.incomplete),
        (Some(Verdict::Caution), counts.caution),
        (Some(Verdict::Safe), counts.safe),
        (None, counts.not_judged),
    ];
    let parts = by_verdict.into_iter().filter(|(_, count)| *count > 0).map(|(verdict, count)| {
        let style = verdict_style(verdict);
        format!("{style}{} {}{style:#}", thousands(count), Verdict::name_of(verdict))
    });
    parts.collect::<Vec<_>>().join(", ")
}

/// `store` is the store's folder, as it may be shown.
pub fn scan_summary(totals: &Totals, seconds: f64, store: &str) -> String {
    let size = indicatif::DecimalBytes(totals.bytes);
    let mut out = format!(
        "{BOLD}Scanned {}{BOLD:#} ({}, {size}) in {seconds:.2} s\n",
        counted(totals.skills, "skill"),
        counted(totals.files, "file")
    );
    let _ = writeln!(out, "  {}", verdict_counts(totals));
    if totals.invalid > 0 {
        let _ = writeln!(out, "  {} not valid by the Agent Skills specification", thousands(totals.invalid));
    }
    if !totals.worst.is_empty() {
        let rows = totals.worst.iter().map(|worst| {
            vec![
                Cell::verdict(Some(worst.verdict)),
                Cell::text(shorten(&worst.skill_id, 70)),
                Cell::text(shorten(&worst.cause, 100)).styled(DIM),
            ]
        });
        let _ = write!(out, "\n{BOLD}Worst skills{BOLD:#}\n{}", columns(&rows.collect::<Vec<_>>()));
    }
    if !totals.commonest_rules.is_empty() {
        let rows = totals.commonest_rules.iter().map(|rule| {
            vec![
                Cell::number(thousands(rule.skills)),
                Cell::text(&rule.rule),
                Cell::text(rule.severity.as_str()).styled(severity_style(rule.severity)),
            ]
        });
        let _ =
            write!(out, "\n{BOLD}Commonest rules{BOLD:#}, by skills\n{}", columns(&rows.collect::<Vec<_>>()));
    }
    if totals.failed_gate > 0 {
        let _ = writeln!(out, "\n{BAD}{} failed the gate{BAD:#}", counted(totals.failed_gate, "skill"));
    } else if totals.lacking_evidence > 0 {
        let _ = writeln!(
            out,
            "\n{BAD}Too little was checked of {} to pass the gate{BAD:#}",
            counted(totals.lacking_evidence, "skill")
        );
    }
    // The path stands inside an SQL string inside a shell's double quotes.
    let quoted = store
        .replace('\'', "''")
        .replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('$', "\\$")
        .replace('`', "\\`");
    let _ = write!(
        out,
        "\n{BOLD}Next{BOLD:#}\n  catalog show SKILL_ID\n  duckdb -c \"SELECT skill_id, rule, file, line, excerpt \
         FROM '{quoted}/latest/findings.parquet' WHERE severity_rank >= 3\"\n"
    );
    out
}
