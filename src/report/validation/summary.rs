//! What `scan` prints.

use std::fmt::Write;

use crate::model::{Totals, Verdict, VerdictCounts};
use crate::report::style::{
    BAD, BOLD, Cell, DIM, columns, counted, severity_style, thousands, verdict_style,
};
use crate::text::shorten;

/// `2 skills and 1 package`, of `all` that count both.
pub(super) fn skills_and_packages(all: u64, packages: u64) -> String {
    match (all - packages, packages) {
        (skills, 0) => counted(skills, "skill"),
        (0, _) => counted(packages, "package"),
        (skills, _) => format!("{} and {}", counted(skills, "skill"), counted(packages, "package")),
    }
}

/// On signatures, and on how old the advisories are.
pub(super) fn supply_lines(totals: &Totals) -> Vec<String> {
    let signed: Vec<_> =
        totals.signatures.iter().map(|(status, count)| format!("{} {status}", thousands(*count))).collect();
    let advisories = match totals.advisories {
        Some(stock) => {
            let age = stock.newest.map(|newest| {
                let days = jiff::Timestamp::now().duration_since(newest).as_hours().max(0) / 24;
                format!(
                    ", the newest of {} ({} old)",
                    newest.strftime("%Y-%m-%d"),
                    counted(days as u64, "day")
                )
            });
            format!("advisories: {}{}", thousands(stock.records), age.unwrap_or_default())
        }
        None => "no advisories to match them against (--advisories)".into(),
    };
    let signatures = (!signed.is_empty()).then(|| format!("signatures: {}", signed.join(", ")));
    signatures
        .into_iter()
        .chain([format!("dependencies: {}; {advisories}", thousands(totals.dependencies))])
        .collect()
}

pub(super) fn verdict_counts(counts: &VerdictCounts) -> String {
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
    let _ = writeln!(out, "  {}", verdict_counts(&totals.verdicts));
    if totals.invalid > 0 {
        let _ = writeln!(out, "  {} not valid by the Agent Skills specification", thousands(totals.invalid));
    }
    let packages = &totals.packages;
    if packages.count > 0 {
        let (count, files) = (counted(packages.count, "package"), counted(packages.files, "file"));
        let _ = writeln!(out, "  {count} ({files}): {}", verdict_counts(&packages.verdicts));
    }
    if packages.entries_not_fetched > 0 {
        let _ =
            writeln!(out, "  marketplace entries not fetched: {}", thousands(packages.entries_not_fetched));
    }
    for line in supply_lines(totals) {
        let _ = writeln!(out, "  {line}");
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
    if !packages.worst.is_empty() {
        let rows = packages.worst.iter().map(|worst| {
            vec![
                Cell::verdict(Some(worst.verdict)),
                Cell::text(shorten(&worst.package_id, 70)),
                Cell::text(shorten(&worst.cause, 100)).styled(DIM),
            ]
        });
        let _ = write!(out, "\n{BOLD}Worst packages{BOLD:#}\n{}", columns(&rows.collect::<Vec<_>>()));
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
        let _ = writeln!(
            out,
            "\n{BAD}{} failed the gate{BAD:#}",
            skills_and_packages(totals.failed_gate, packages.failed_gate)
        );
    } else if totals.lacking_evidence > 0 {
        let _ = writeln!(
            out,
            "\n{BAD}Too little was checked of {} to pass the gate{BAD:#}",
            skills_and_packages(totals.lacking_evidence, packages.lacking_evidence)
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
