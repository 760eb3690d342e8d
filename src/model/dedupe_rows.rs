//! The tables under `dedupe/`. The writer adds `run_id` to those that lack it.

use super::{Severity, Verdict, labels, row};

labels! {
    pub enum DuplicateKind {
        Identical = "identical",
        Copy = "copy",
        Overlap = "overlap",
        Derived = "derived",
    }
}

labels! {
    pub enum ClusterLevel {
        Copy = "copy",
        Family = "family",
        Overlap = "overlap",
    }
}

labels! {
    /// What puts a cluster's canonical skill before the best of the others.
    pub enum CanonicalReason {
        Untampered = "untampered",
        Signature = "signature",
        TrustedSource = "trusted_source",
        FirstSeen = "first_seen",
        Safer = "safer",
        MoreComplete = "more_complete",
        Quality = "quality",
        Longer = "longer",
        Nothing = "none",
    }
}

row! {
    pub struct DuplicateRow in "duplicates" {
        skill_a: String,
        skill_b: String,
        kind: DuplicateKind,
        body_similarity: Option<f64>,
        cosine: Option<f64>,
    }
}

row! {
    pub struct ClusterRow in "clusters" {
        level: ClusterLevel,
        cluster_id: String,
        skill_id: String,
        canonical: bool,
        /// Null for the canonical skill.
        kind: Option<DuplicateKind>,
        /// To the canonical skill.
        similarity: Option<f64>,
        tampered: bool,
        threshold: f64,
        /// For a tampered skill: the skill that it copies.
        original: Option<String>,
        /// For a tampered skill: what it adds to its original.
        reasons: Vec<String>,
        /// For a tampered skill: that of the worst finding that it adds, if it adds any.
        added_severity: Option<Severity>,
        canonical_reason: Option<CanonicalReason>,
        /// Whether it lacks the canonical skill's licence. Null for an overlap.
        license_dropped: Option<bool>,
        /// For a derived skill: what it has in common with its kin.
        evidence: Vec<String>,
    }
}

row! {
    /// One skill that uses an address from a critical finding.
    pub struct CampaignRow in "campaigns" {
        address: String,
        skill_id: String,
        verdict: Option<Verdict>,
        /// Whether its own finding is critical.
        critical: bool,
        /// Of its worst finding about the address, if it has one.
        rule: Option<String>,
        file: Option<String>,
        line: Option<i64>,
    }
}

row! {
    /// What the last `dedupe` covered. Without it, finding nothing could not be told from not looking.
    pub struct DedupeRow in "dedupe" {
        run_id: String,
        copy_threshold: f64,
        /// Null if overlap was not checked.
        overlap_threshold: Option<f64>,
        /// Skills that were not checked for copies, because their SKILL.md could not be read.
        unread: i64,
    }
}
