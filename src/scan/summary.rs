//! What a scan found, in totals.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use serde::Serialize;

use crate::model::{
    AdvisoryStock, FailOn, PackageReport, RuleCount, Severity, SkillReport, Totals, Verdict, WorstPackage,
    WorstSkill,
};
use crate::store::Run;

const LISTED: usize = 10;

#[derive(Debug, Clone, Serialize)]
pub struct ScanSummary {
    #[serde(skip)]
    pub run: Run,
    pub run_id: String,
    pub seconds: f64,
    #[serde(flatten)]
    pub totals: Totals,
    /// The rows of a mirror's other skills were carried over from its last scan.
    pub skills_read: u64,
    /// Folders of a mirror that are not as `sync` wrote them.
    pub damaged_folders: u64,
    /// Files whose content was new, and files whose result was already known.
    pub files_checked: u64,
    pub files_reused: u64,
    pub rules_database_cached: bool,
}

/// Adds skills up as they go by, in bounded memory.
#[derive(Default)]
pub struct Tally {
    totals: Totals,
    rules: HashMap<String, RuleCount>,
}

impl Tally {
    pub fn new(advisories: Option<AdvisoryStock>) -> Self {
        Self { totals: Totals { advisories, ..Totals::default() }, ..Self::default() }
    }

    pub fn add_package(&mut self, report: &PackageReport, fail_on: &FailOn) {
        let (totals, package, row) = (&mut self.totals, &report.package, report.package.as_skill());
        let (fails, lacks_evidence) =
            (u64::from(fail_on.fails(&row)), u64::from(fail_on.lacks_evidence(&row)));
        totals.failed_gate += fails;
        totals.lacking_evidence += lacks_evidence;
        totals.dependencies += report.dependencies.len() as u64;
        let own = &mut totals.packages;
        own.count += 1;
        own.files += report.files.len() as u64;
        own.findings += report.findings.len() as u64;
        own.failed_gate += fails;
        own.lacking_evidence += lacks_evidence;
        own.entries_not_fetched += package.not_fetched.len() as u64;
        own.verdicts.count(package.verdict);
        if let Some(verdict) = package.verdict.filter(|verdict| *verdict != Verdict::Safe) {
            let (package_id, cause) = (package.package_id.clone(), report.cause_of_verdict());
            own.worst.push(WorstPackage { package_id, kind: package.kind, verdict, cause });
            own.worst.sort_by_key(|worst| Reverse(worst.verdict));
            own.worst.truncate(LISTED);
        }
    }

    pub fn add(&mut self, report: &SkillReport, fail_on: &FailOn) {
        let (totals, skill) = (&mut self.totals, &report.skill);
        totals.skills += 1;
        totals.files += report.files.len() as u64;
        totals.bytes += skill.bytes as u64;
        totals.findings += report.findings.len() as u64;
        totals.invalid += u64::from(skill.valid == Some(false));
        totals.failed_gate += u64::from(fail_on.fails(skill));
        totals.lacking_evidence += u64::from(fail_on.lacks_evidence(skill));
        totals.verdicts.count(skill.verdict);
        totals.dependencies += report.dependencies.len() as u64;
        skill.signature.into_iter().for_each(|status| *totals.signatures.entry(status).or_default() += 1);

        let counted = || report.findings.iter().filter(|finding| !finding.suppressed);
        let mut seen = HashSet::default();
        for finding in
            counted().filter(|finding| finding.severity >= Severity::Medium && seen.insert(&finding.rule))
        {
            let new = || RuleCount { rule: finding.rule.clone(), severity: finding.severity, skills: 0 };
            let count = self.rules.entry(finding.rule.clone()).or_insert_with(new);
            count.skills += 1;
            count.severity = count.severity.max(finding.severity);
        }
        let is_worse = |verdict: &Verdict| {
            totals.worst.len() < LISTED || totals.worst.last().is_some_and(|last| *verdict > last.verdict)
        };
        if let Some(verdict) = skill.verdict.filter(|verdict| *verdict != Verdict::Safe).filter(is_worse) {
            totals.worst.push(WorstSkill {
                skill_id: skill.skill_id.clone(),
                verdict,
                cause: report.cause_of_verdict(),
            });
            totals.worst.sort_by_key(|worst| Reverse(worst.verdict));
            totals.worst.truncate(LISTED);
        }
    }

    /// A folder that could not be listed may hold skills that fail.
    pub fn add_unlisted(&mut self, folders: usize) {
        self.totals.unlisted_folders += folders as u64;
    }

    pub fn finish(self) -> Totals {
        let mut commonest_rules: Vec<RuleCount> = self.rules.into_values().collect();
        commonest_rules.sort_by(|a, b| b.skills.cmp(&a.skills).then_with(|| a.rule.cmp(&b.rule)));
        commonest_rules.truncate(LISTED);
        Totals { commonest_rules, ..self.totals }
    }
}
