//! The totals of a scan, as `scan` and `validate` give them.

use serde::Serialize;

use super::{AdvisoryStock, PackageKind, Severity, Verdict};

#[derive(Debug, Clone, Default, Serialize)]
pub struct Totals {
    pub skills: u64,
    pub files: u64,
    pub bytes: u64,
    pub findings: u64,
    pub invalid: u64,
    pub verdicts: VerdictCounts,
    /// Skills and packages that meet a `--fail-on` condition.
    pub failed_gate: u64,
    /// Those of which too little was read to pass one.
    pub lacking_evidence: u64,
    /// Folders outside any skill that could not be listed.
    pub unlisted_folders: u64,
    pub worst: Vec<WorstSkill>,
    /// Of severity medium or worse.
    pub commonest_rules: Vec<RuleCount>,
    pub packages: PackageTotals,
    pub dependencies: u64,
    /// `None` if there were none to match them against.
    pub advisories: Option<AdvisoryStock>,
    /// Skills, by their `signature`.
    pub signatures: std::collections::BTreeMap<super::Signature, u64>,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct PackageTotals {
    pub count: u64,
    pub files: u64,
    pub findings: u64,
    pub verdicts: VerdictCounts,
    /// Their share of the totals with these names.
    pub failed_gate: u64,
    pub lacking_evidence: u64,
    /// Of marketplaces.
    pub entries_not_fetched: u64,
    pub worst: Vec<WorstPackage>,
}

#[derive(Debug, Clone, Serialize)]
pub struct WorstPackage {
    pub package_id: String,
    pub kind: PackageKind,
    pub verdict: Verdict,
    pub cause: String,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct VerdictCounts {
    pub safe: u64,
    pub caution: u64,
    pub incomplete: u64,
    pub dangerous: u64,
    pub not_judged: u64,
}

impl VerdictCounts {
    pub fn count(&mut self, verdict: Option<Verdict>) {
        *match verdict {
            Some(Verdict::Safe) => &mut self.safe,
            Some(Verdict::Caution) => &mut self.caution,
            Some(Verdict::Incomplete) => &mut self.incomplete,
            Some(Verdict::Dangerous) => &mut self.dangerous,
            None => &mut self.not_judged,
        } += 1;
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct WorstSkill {
    pub skill_id: String,
    pub verdict: Verdict,
    pub cause: String,
}

#[derive(Debug, Clone, Serialize)]
pub struct RuleCount {
    pub rule: String,
    /// The worst among its findings.
    pub severity: Severity,
    pub skills: u64,
}
