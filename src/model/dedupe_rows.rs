//! The tables under `dedupe/`. The writer adds `run_id` to those that lack it.

use super::{labels, row};

labels! {
    pub enum DuplicateKind {
        Identical = "identical",
        Copy = "copy",
        Overlap = "overlap",
    }
}

labels! {
    pub enum ClusterLevel {
        Copy = "copy",
        Overlap = "overlap",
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
