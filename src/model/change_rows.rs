//! What changed between two runs, and the table under `changes/`. The writer adds `run_id`.

use serde::Serialize;

use super::{DecisionRow, FindingRow, SkillRow, Verdict, labels, row};

labels! {
    pub enum Change {
        Added = "added",
        Removed = "removed",
        Changed = "changed",
        Moved = "moved",
        /// The same bytes, with other findings: the rules or the policy changed.
        Rejudged = "rejudged",
    }
}

labels! {
    /// Whose change made a finding come or go.
    pub enum Cause {
        Skill = "skill",
        Rules = "rules",
    }
}

row! {
    pub struct ChangeRow in "changes" {
        skill_id: String,
        change: Change,
        rug_pull: bool,
        source: String,
        previous_run_id: String,
        /// Where a moved skill was.
        previous_skill_id: Option<String>,
        digest_before: Option<String>,
        digest_after: Option<String>,
        verdict_before: Option<Verdict>,
        verdict_after: Option<Verdict>,
        version_before: Option<String>,
        version_after: Option<String>,
        /// Null unless the skill is in both runs and declares a version in one.
        version_moved: Option<bool>,
        /// Why it is a rug pull, in words.
        reasons: Vec<String>,
        /// The lines that made it one: `file:line  rule  excerpt`.
        lines: Vec<String>,
        /// Hosts that it sends data to now and did not before.
        new_hosts: Vec<String>,
        changed_files: Vec<String>,
        new_finding_count: i64,
        fixed_finding_count: i64,
        /// For a skill that the earlier run lacks: the run that last had it, and that it is compared with.
        last_seen_run_id: Option<String>,
        /// Set if `skill_id` is a package's id.
        package_kind: Option<super::PackageKind>,
        /// What a rug pull's alarm rests on: each a [`super::Ground`].
        grounds: Vec<String>,
    }
}

impl ChangeRow {
    pub fn has_new_bytes(&self) -> bool {
        self.change != Change::Rejudged && self.digest_before != self.digest_after
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct ChangedFinding {
    #[serde(flatten)]
    pub finding: FindingRow,
    pub cause: Cause,
    /// By a decision.
    pub accepted: bool,
}

#[derive(Debug, Clone, Serialize)]
pub struct SkillChange {
    #[serde(flatten)]
    pub row: ChangeRow,
    pub new_findings: Vec<ChangedFinding>,
    pub fixed_findings: Vec<ChangedFinding>,
    /// The block on the skill, or the acceptance that covers this change.
    pub decision: Option<DecisionRow>,
    #[serde(skip)]
    pub before: Option<SkillRow>,
    #[serde(skip)]
    pub after: Option<SkillRow>,
    /// Whether the same program, rules and policy judged both sides.
    #[serde(skip)]
    pub is_judged_alike: bool,
    /// Whether one of its new or edited files could not be read in full.
    #[serde(skip)]
    pub has_new_unread_file: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct ChangeTotals {
    pub added: u64,
    pub removed: u64,
    pub changed: u64,
    pub moved: u64,
    pub rejudged: u64,
    pub rug_pulls: u64,
}

impl ChangeTotals {
    pub fn of<'a>(rows: impl IntoIterator<Item = &'a ChangeRow>) -> Self {
        let mut totals = Self::default();
        for row in rows {
            totals.rug_pulls += u64::from(row.rug_pull);
            *match row.change {
                Change::Added => &mut totals.added,
                Change::Removed => &mut totals.removed,
                Change::Changed => &mut totals.changed,
                Change::Moved => &mut totals.moved,
                Change::Rejudged => &mut totals.rejudged,
            } += 1;
        }
        totals
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct Diff {
    pub run_id: String,
    pub previous_run_id: String,
    pub totals: ChangeTotals,
    /// The sources of the later run that were seen before.
    pub sources: Vec<String>,
    #[serde(skip)]
    pub earlier_sources: Vec<String>,
    /// The other sources of either run.
    pub skipped_sources: Vec<String>,
    /// Sources that could not be refreshed for the later run, so a change there would be missed.
    pub stale_sources: Vec<String>,
    /// Rules that were added, dropped or rewritten.
    pub changed_rules: Vec<String>,
    /// Rug pulls first, then the worst verdicts.
    pub changes: Vec<SkillChange>,
    pub rejudged: Vec<SkillChange>,
    /// Runs that the comparison needed and could not read, so a change may be missing.
    pub unreadable_runs: Vec<String>,
}

impl Diff {
    pub fn rows(&self) -> impl Iterator<Item = &ChangeRow> {
        self.changes.iter().chain(&self.rejudged).map(|change| &change.row)
    }
}
