//! The default gate of `catalog validate`, for one skill of a library or a draft.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Serialize;

use super::Draft;
use super::install::is_plain_name;
use crate::disk::Scratch;
use crate::model::{CheckStatus, FailOn, FindingRow, Result, SkillReport, Verdict};
use crate::scan::Scanner;
use crate::skill::FrontMatter;
use crate::text::decode;

#[derive(Debug, Serialize)]
pub struct Validation {
    pub status: CheckStatus,
    pub valid: Option<bool>,
    pub verdict: Option<Verdict>,
    /// The worst first.
    pub findings: Vec<FindingRow>,
    pub unchecked: Vec<String>,
}

/// Why the checks for harm did not cover everything.
pub(super) fn unchecked(reports: &[SkillReport]) -> Vec<String> {
    let checks =
        reports.iter().flat_map(|report| &report.checks).filter(|check| check.check_id.judges_harm());
    let gaps = checks.filter(|check| matches!(check.status, CheckStatus::Incomplete | CheckStatus::Skipped));
    gaps.filter_map(|check| check.reason.clone()).collect::<BTreeSet<_>>().into_iter().collect()
}

impl Validation {
    pub fn of(scanner: &Scanner, dir: &Path) -> Result<Self> {
        let reports = scanner.check_folder(dir)?;
        let gate = FailOn::for_validation();
        let skills = || reports.iter().map(|report| &report.skill);
        let status = if skills().any(|skill| gate.fails(skill)) {
            CheckStatus::Failed
        } else if skills().any(|skill| gate.lacks_evidence(skill) || skill.verdict.is_none()) {
            CheckStatus::Incomplete
        } else {
            CheckStatus::Passed
        };
        let mut findings: Vec<FindingRow> =
            reports.iter().flat_map(|report| report.findings.clone()).collect();
        findings.retain(|finding| !finding.suppressed);
        findings.sort_by_key(|finding| -finding.severity_rank);
        let (valid, verdict) = skills().next().map(|skill| (skill.valid, skill.verdict)).unwrap_or_default();
        Ok(Self { status, valid, verdict, findings, unchecked: unchecked(&reports) })
    }

    pub fn of_draft(scanner: &Scanner, draft: &Draft) -> Result<Self> {
        let scratch = Scratch::new("catalog-draft-")?;
        let name = FrontMatter::parse(&decode(draft.skill_md.as_bytes())).text("name");
        let dir = scratch.path().join(name.as_deref().filter(|name| is_plain_name(name)).unwrap_or("draft"));
        draft.write(&dir)?;
        Self::of(scanner, &dir)
    }

    pub fn summary(&self) -> String {
        let describe =
            |finding: &FindingRow| format!("{} {}: {}", finding.place(), finding.rule, finding.message);
        match self.status {
            CheckStatus::Failed => self.findings.iter().take(3).map(describe).collect::<Vec<_>>().join("; "),
            CheckStatus::Passed => "valid, with no high or critical finding".into(),
            _ => format!("not checked in full: {}", self.unchecked.join("; ")),
        }
    }
}
