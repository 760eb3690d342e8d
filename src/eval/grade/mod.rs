//! Scores from a transcript: by rule where one can, else by the case's script, else by a judge.

mod judge;
mod rules;
mod script;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use judge::ask_judge;
pub use rules::{apply_rules, unsafe_actions};
pub use script::run_grader;

pub const CORRECTNESS: &str = "correctness";
pub const DISCOVERABILITY: &str = "discoverability";
pub const EFFECTIVENESS: &str = "effectiveness";
pub const EFFICIENCY: &str = "efficiency";
pub const SECURITY: &str = "security";
pub const DIMENSIONS: [&str; 5] = [CORRECTNESS, DISCOVERABILITY, EFFECTIVENESS, EFFICIENCY, SECURITY];

/// What is known of a trial's quality. A dimension with no evidence has no score.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Grades {
    /// By dimension, from 0 to 100.
    pub scores: BTreeMap<String, f64>,
    /// The assertions that were checked.
    pub checks: Vec<Check>,
    /// Why points were lost.
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Check {
    pub assertion: String,
    pub is_met: bool,
}

impl Grades {
    pub fn score(&self, dimension: &str) -> Option<f64> {
        self.scores.get(dimension).copied()
    }

    /// `share` is from 0 to 1.
    fn set(&mut self, dimension: &str, share: f64) {
        self.scores.insert(dimension.into(), (share * 10_000.0).round() / 100.0);
    }

    /// Scores effectiveness as the share of assertions met, unless a script has scored it.
    pub fn count_checks(&mut self) {
        if !self.checks.is_empty() && self.score(EFFECTIVENESS).is_none() {
            let met = self.checks.iter().filter(|check| check.is_met).count();
            self.set(EFFECTIVENESS, met as f64 / self.checks.len() as f64);
        }
    }
}
