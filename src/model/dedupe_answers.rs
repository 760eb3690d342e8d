//! What `dedupe`, `similar`, `search` and `show` answer.

use serde::Serialize;

use super::{
    CampaignRow, ChangeRow, ClusterLevel, ClusterRow, Condition, DedupeRow, DuplicateKind, DuplicateRow,
    FailOn, LiftRow, Severity, SkillReport, Verdict, labels,
};
use crate::text::Redacted;

#[derive(Debug, Clone, Default, Serialize)]
pub struct DedupeSummary {
    pub run_id: String,
    pub skills: usize,
    pub copy_threshold: f64,
    pub overlap_threshold: f64,
    /// Skills in a copy cluster that are not its canonical skill.
    pub redundant: usize,
    /// The part of `redundant` that is identical to its canonical skill.
    pub identical: usize,
    /// The rest of `redundant`.
    pub copies: usize,
    pub copy_clusters: usize,
    /// Skills in an overlap cluster that are not its canonical skill. Null if not checked.
    pub overlapping: Option<usize>,
    pub overlap_clusters: Option<usize>,
    /// Skills that descend from their family's canonical skill, and are no copy of it.
    pub derived: usize,
    pub families: usize,
    /// Skills that lack their original's licence.
    pub license_dropped: usize,
    pub tampered: usize,
    pub campaigns: Vec<CampaignSize>,
    pub pairs: PairCounts,
    /// Texts with so many neighbours that some of their pairs were left out.
    pub capped: usize,
    /// Skills whose SKILL.md the scan could not read.
    pub unread: usize,
    /// Skills whose SKILL.md is gone from the store.
    pub lost: usize,
    pub overlap_checked: bool,
    /// Why overlap was not checked, when it was asked for.
    pub overlap_error: Option<String>,
    pub not_compared: NotCompared,
    pub model: Option<String>,
    pub embedded: usize,
    pub reused: usize,
    /// How overlaps were found: `exact` or `hnsw`.
    pub index: Option<OverlapIndex>,
    pub compared: Compared,
    pub tampered_copies: Vec<TamperedCopy>,
    pub largest_clusters: Vec<ClusterSize>,
    pub stages: Vec<StageTime>,
}

impl DedupeSummary {
    pub fn row(&self) -> DedupeRow {
        DedupeRow {
            run_id: self.run_id.clone(),
            copy_threshold: self.copy_threshold,
            overlap_threshold: self.overlap_checked.then_some(self.overlap_threshold),
            unread: (self.unread + self.lost) as i64,
        }
    }

    pub fn fails(&self, fail_on: &FailOn) -> bool {
        let found = [
            (Condition::Copy, self.redundant),
            (Condition::Overlap, self.pairs.overlap.unwrap_or(0)),
            (Condition::Tampered, self.tampered),
        ];
        found.into_iter().any(|(condition, count)| fail_on.has(condition) && count > 0)
    }

    /// Whether overlap was asked for and could not be checked, or texts are gone from the store.
    pub fn is_unfinished(&self) -> bool {
        self.overlap_error.is_some() || self.lost > 0
    }

    /// Whether work was left undone, or `fail_on` would pass only because something went unchecked.
    pub fn lacks_evidence(&self, fail_on: &FailOn) -> bool {
        let needs_bodies = fail_on.has(Condition::Copy) || fail_on.has(Condition::Tampered);
        self.is_unfinished()
            || (needs_bodies && self.unread > 0)
            || (fail_on.has(Condition::Overlap) && !self.overlap_checked)
    }
}

labels! {
    /// How near vectors are found.
    #[derive(Default)]
    pub enum OverlapIndex {
        #[default]
        Auto = "auto",
        Exact = "exact",
        Hnsw = "hnsw",
    }
}

/// The distinct texts that this command compared with the rest. The pairs of the others were known.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Compared {
    pub bodies: usize,
    /// Those that were looked up for families.
    pub traits: usize,
    /// Null if overlap was not checked.
    pub descriptions: Option<usize>,
}

/// What `dedupe --shard` did.
#[derive(Debug, Clone, Serialize)]
pub struct ShareSummary {
    pub run_id: String,
    pub shard: String,
    pub compared: Compared,
}

/// Rows of `duplicates`, by kind.
#[derive(Debug, Clone, Default, Serialize)]
pub struct PairCounts {
    pub identical: usize,
    pub copy: usize,
    pub overlap: Option<usize>,
}

/// Skills whose description the model cannot judge, by the reason.
#[derive(Debug, Clone, Default, Serialize)]
pub struct NotCompared {
    pub empty: usize,
    pub placeholder: usize,
    pub not_english: usize,
}

#[derive(Debug, Clone, Serialize)]
pub struct ClusterSize {
    pub level: ClusterLevel,
    pub canonical: String,
    pub skills: usize,
    /// The weakest match that the threshold let in: the best aid to choosing another.
    pub lowest_similarity: f64,
}

#[derive(Debug, Clone, Serialize)]
pub struct CampaignSize {
    pub address: String,
    pub skills: usize,
    /// Those that are not `dangerous` by themselves.
    pub unblocked: usize,
}

#[derive(Debug, Clone, Serialize)]
pub struct StageTime {
    pub stage: &'static str,
    pub seconds: f64,
    pub cpu_seconds: f64,
}

#[derive(Debug, Clone, Serialize)]
pub struct TamperedCopy {
    pub skill_id: String,
    pub verdict: Option<Verdict>,
    pub original: String,
    pub body_similarity: f64,
    /// The share of the original's body that it holds.
    pub containment: f64,
    /// Of the worst finding that it adds, if it adds any.
    pub added_severity: Option<Severity>,
    pub reasons: Vec<String>,
    /// The lines behind `reasons` first.
    pub added_lines: Vec<AddedLine>,
    pub more_added_lines: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct AddedLine {
    pub file: String,
    pub line: Option<i64>,
    pub text: Redacted,
}

/// Two skills side by side.
#[derive(Debug, Clone, Serialize)]
pub struct Explanation {
    pub skill_a: String,
    pub skill_b: String,
    pub kind: Option<DuplicateKind>,
    pub body_similarity: f64,
    /// The share of the first body that the second holds.
    pub a_in_b: f64,
    pub b_in_a: f64,
    /// Null unless the two descend from one text.
    pub kinship: Option<f64>,
    pub evidence: Vec<String>,
    pub cosine: Option<f64>,
    pub copy_threshold: f64,
    pub overlap_threshold: f64,
    pub tampered: Option<TamperedCopy>,
    /// Files other than SKILL.md.
    pub only_in_a: Vec<String>,
    pub only_in_b: Vec<String>,
    pub changed_files: Vec<String>,
    /// Of the two SKILL.md files, unified and redacted.
    pub diff: String,
}

labels! {
    /// SkillEvaluator's bands.
    pub enum Band {
        Loose = "loose",
        Similar = "similar",
        High = "high",
        Exact = "exact",
    }
}

impl Band {
    pub fn floor(self) -> f64 {
        match self {
            Self::Loose => 0.5,
            Self::Similar => 0.75,
            Self::High => 0.9,
            Self::Exact => 0.95,
        }
    }

    pub fn of(score: f64) -> Option<Self> {
        Self::ALL.iter().copied().rfind(|band| score >= band.floor())
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct SimilarHit {
    pub skill_id: String,
    pub name: Option<String>,
    /// The highest of `body_similarity`, `kinship` and `cosine`.
    pub score: f64,
    pub verdict: Option<Verdict>,
    pub band: Option<Band>,
    pub kind: Option<DuplicateKind>,
    pub body_similarity: f64,
    pub cosine: Option<f64>,
    /// Null unless it is no copy, and the two descend from one text.
    pub kinship: Option<f64>,
    pub evidence: Vec<String>,
    /// Whether the new skill is a tampered copy of this one.
    pub tampered: bool,
    /// Other skills in the store that are identical to this one.
    pub copies: usize,
}

#[derive(Debug, Clone, Serialize)]
pub struct SearchHit {
    pub skill_id: String,
    pub name: Option<String>,
    pub description: Option<String>,
    pub score: f64,
    pub verdict: Option<Verdict>,
    pub source: String,
    pub license: Option<String>,
    /// Other matching skills that were folded into this one.
    pub copies: usize,
    /// As the last `dedupe` found.
    pub tampered: bool,
    /// `accept` or `block`, if one is in force.
    pub decision: Option<super::DecisionKind>,
}

/// All that a store knows of one skill.
#[derive(Debug, Clone, Serialize)]
pub struct Dossier {
    pub run_id: String,
    #[serde(flatten)]
    pub report: SkillReport,
    /// The run that `duplicates` and `clusters` speak of.
    pub dedupe_run_id: Option<String>,
    pub duplicates: Vec<DuplicateRow>,
    /// Every row of the clusters that it is in.
    pub clusters: Vec<ClusterRow>,
    /// Every row of the campaigns that it is in.
    pub campaigns: Vec<CampaignRow>,
    pub lift: Vec<LiftRow>,
    /// Oldest first.
    pub history: Vec<Sighting>,
}

/// The skill as one run saw it.
#[derive(Debug, Clone, Serialize)]
pub struct Sighting {
    pub run_id: String,
    pub digest: String,
    pub version: Option<String>,
    pub verdict: Option<Verdict>,
    pub change: Option<ChangeRow>,
}
