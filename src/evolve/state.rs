//! What a search has found so far: all that a resumed one needs.

use serde::{Deserialize, Serialize};

use super::front::{self, Fitness};
use crate::model::labels;

labels! {
    /// Why the search ended.
    pub enum Stop {
        Budget = "budget",
        Rounds = "rounds",
        NoFailures = "no_failures",
    }
}

labels! {
    pub enum Fate {
        /// The parent passed every case of the batch.
        NoFailure = "no_failure",
        /// The rewrite was not run: it was unusable, or the gate would refuse it whatever its scores.
        Refused = "refused",
        NoGain = "no_gain",
        Kept = "kept",
    }
}

/// Saved after every step that cost a call.
#[derive(Default, Serialize, Deserialize)]
pub struct State {
    /// The baseline, then each rewrite that beat its parent on a batch of training cases.
    pub versions: Vec<Version>,
    pub rounds: Vec<Round>,
    /// The rewrite of the round under way.
    pub(super) pending: Option<String>,
    pub stop: Option<Stop>,
    /// Once set, the search is over for good: the held-out cases are about to be seen.
    pub finalist: Option<usize>,
}

#[derive(Serialize, Deserialize)]
pub struct Version {
    pub parent: Option<usize>,
    pub skill_md: String,
    pub validation: Vec<Option<f64>>,
    /// The most that one of its trials cost.
    pub(super) calls_per_trial: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Round {
    pub parent: usize,
    pub fate: Fate,
    pub detail: String,
}

impl State {
    pub(super) fn fitness(&self) -> Vec<&Fitness> {
        self.versions.iter().map(|version| &version.validation[..]).collect()
    }

    pub fn front(&self) -> Vec<usize> {
        let wins = front::wins(&self.fitness()).into_iter().enumerate();
        wins.filter_map(|(index, wins)| (wins > 0).then_some(index)).collect()
    }

    pub fn validation_mean(&self, version: usize) -> Option<f64> {
        front::mean(self.versions.get(version)?.validation.iter().flatten().copied())
    }

    /// The version that gains most on the validation cases, if any gains. The earlier wins a tie.
    pub(super) fn best(&self) -> Option<usize> {
        let fitness = self.fitness();
        let gains = fitness
            .iter()
            .enumerate()
            .filter_map(|(index, own)| Some((index, front::gain(own, fitness[0])?)));
        gains.filter(|(_, gain)| *gain > 0.0).rev().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, _)| index)
    }
}
