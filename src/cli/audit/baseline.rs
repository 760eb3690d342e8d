//! The file of findings that the operator has accepted.

use std::path::Path;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use crate::disk::{read_limited, refuse_newer, write_output};
use crate::model::{AtPath, FindingRow, Result};

const FORMAT_VERSION: u32 = 1;
const LARGEST_FILE: u64 = 1 << 30;

#[derive(Serialize, Deserialize)]
struct Baseline {
    format_version: u32,
    findings: Vec<Accepted>,
}

/// Only the fingerprint counts; the rest is for whoever reviews the file.
#[derive(Serialize, Deserialize)]
struct Accepted {
    fingerprint: String,
    skill_id: Option<String>,
    rule: Option<String>,
    file: Option<String>,
}

pub fn read(path: &Path) -> Result<HashSet<String>> {
    let bytes = read_limited(path, LARGEST_FILE).at_input(path)?;
    let foreign = |cause: serde_json::Error| format!("not a file from --write-baseline: {cause}");
    let file = serde_json::from_str(&crate::text::decode(&bytes)).map_err(foreign).at_input(path)?;
    refuse_newer(path, &file, "format_version", FORMAT_VERSION)?;
    let baseline: Baseline = serde_json::from_value(file).map_err(foreign).at_input(path)?;
    Ok(baseline.findings.into_iter().map(|accepted| accepted.fingerprint).collect())
}

/// Returns how many findings it holds.
pub fn write<'a>(path: &Path, findings: impl Iterator<Item = &'a FindingRow>) -> Result<usize> {
    let accept = |finding: &FindingRow| Accepted {
        fingerprint: finding.fingerprint.clone(),
        skill_id: Some(finding.skill_id.clone()),
        rule: Some(finding.rule.clone()),
        file: finding.file.clone(),
    };
    let baseline = Baseline { format_version: FORMAT_VERSION, findings: findings.map(accept).collect() };
    let json = crate::text::inert_json(serde_json::to_string_pretty(&baseline).at(path)?) + "\n";
    write_output(path, json.as_bytes())?;
    Ok(baseline.findings.len())
}
