//! The totals of a scan, as `scan` and `validate` give them.

use serde::Serialize;

use super::{Severity, Verdict};

#[derive(Debug, Clone, Default, Serialize)]
pub struct Totals {
    pub skills: u64,
    pub files: u64,
    pub bytes: u64,
    pub findings: u64,
    pub invalid: u64,
    pub verdicts: VerdictCounts,
    /// Skills that meet a `--fail-on` condition.
    pub failed_gate: u64,
    /// Skills of which too little was read to pass one.
    pub lacking_evidence: u64,
    /// Folders outside any skill that could not be listed.
    pub unlisted_folders: u64,
    pub worst: Vec<WorstSkill>,
    /// Of severity medium or worse.
    pub commonest_rules: Vec<RuleCount>,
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
