//! Scans a real registry with Hyperscan and without, and fails if any row differs:
//! `cargo bench --features internals --bench prefilter_parity -- REGISTRY`.

use std::process::ExitCode;
use std::time::Instant;

use skill_catalog::internals::checks::Checker;
use skill_catalog::internals::model::{Result, Silent};
use skill_catalog::internals::rules::Policy;
use skill_catalog::internals::scan::{ScanSettings, Scanner, Source, reports_of};

fn main() -> Result<ExitCode> {
    let root =
        std::env::args().skip(1).find(|argument| !argument.starts_with("--")).unwrap_or("data/demo".into());
    let scan = |name: &str, checker: Checker| -> Result<_> {
        let clock = Instant::now();
        let scanner = Scanner { checker, settings: ScanSettings::default() };
        let reports = reports_of(&scanner, &[&Source::local(root.as_ref())], None, &Silent)?.remove(0).skills;
        let findings: usize = reports.iter().map(|report| report.findings.len()).sum();
        println!("{name}: {} skills, {findings} findings, {:.1?}", reports.len(), clock.elapsed());
        Ok(reports)
    };
    let with = scan("Hyperscan", Checker::new(Policy::default(), None)?)?;
    let without = scan("regex alone", Checker::new(Policy::default(), None)?.without_prefilter())?;
    let differing: Vec<_> = with
        .iter()
        .zip(&without)
        .filter(|(one, other)| one != other)
        .map(|(one, _)| &one.skill.skill_id)
        .collect();
    println!("{} skills differ {differing:?}", differing.len());
    Ok(if differing.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
