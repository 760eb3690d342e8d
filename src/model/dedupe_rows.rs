//! The tables under `dedupe/`. The writer adds `run_id` to each.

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
