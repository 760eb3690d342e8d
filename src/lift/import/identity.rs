//! When two rows, or two evaluations, are the same one.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use crate::model::ScoreRow;

/// 96 bits of a hash: enough that a billion rows do not collide.
pub type RowKey = [u32; 3];

/// Rows with one key are the same observation, and the newer replaces the older.
pub fn row_key(row: &ScoreRow) -> RowKey {
    let trial = (&row.agent, &row.model, &row.dimension, &row.case_id, row.attempt);
    let key = (&row.evaluation_id, &row.skill, &row.skill_digest, trial);
    let [wide, more] = [1, 2].map(|seed| FixedState::with_seed(seed).hash_one(key));
    [wide as u32, (wide >> 32) as u32, more as u32]
}

/// A hash of all but `origin`: a renamed file brings nothing new.
pub fn fingerprint(row: &ScoreRow) -> u64 {
    let figures = [row.baseline, row.with_skill, row.baseline_seconds, row.with_skill_seconds];
    let counts = [row.n_cases, row.baseline_tokens, row.with_skill_tokens];
    let labels = (row.granularity, &row.skill_id, &row.component, row.standing);
    let time = row.evaluated_at.map(|time| time.as_microsecond());
    FixedState::with_seed(3).hash_one((
        row_key(row),
        labels,
        counts,
        figures.map(|x| x.map(f64::to_bits)),
        time,
    ))
}

/// How an evaluation came by its id.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IdKind {
    /// From a skill's rows in a table, so that any edit changes it.
    Table,
    /// From a report's figures.
    Report,
    /// From the first trial of a Harbor job.
    HarborJob,
    /// From the scores of one of skill-creator's iterations.
    Iteration,
    /// From the source, which keeps it through edits.
    Given,
}

impl IdKind {
    pub fn of(id: &str) -> Self {
        match id.split_once('-').filter(|(_, hash)| hash.len() == 16).map(|(form, _)| form) {
            Some(super::table::FORM) => Self::Table,
            Some(super::reports::FORM) => Self::Report,
            Some(super::harbor::FORM) => Self::HarborJob,
            Some(super::creator::FORM) => Self::Iteration,
            _ => Self::Given,
        }
    }
}

/// `<form>-<16 hex digits>`. These are stored, so the recipe must never change.
pub fn evaluation_id(form: &str, parts: &[&str]) -> String {
    format!("{form}-{}", &blake3::hash(parts.join("\0").as_bytes()).to_hex()[..16])
}

/// A digest of a skill's scores that depends on neither their order nor the form of their file.
#[derive(Clone, Copy, Default)]
pub struct Content(u128);

impl Content {
    pub fn add(&mut self, row: &ScoreRow, model: Option<&str>, time: Option<jiff::Timestamp>) {
        let mut bytes = Vec::with_capacity(128);
        for label in [row.agent.as_deref(), model, Some(&row.dimension), row.case_id.as_deref()] {
            bytes.extend(label.unwrap_or_default().bytes().chain([0]));
        }
        bytes.extend(row.attempt.unwrap_or(-1).to_le_bytes());
        bytes.extend(time.map_or(0, |time| time.as_second()).to_le_bytes());
        let shared = bytes.len();
        for (arm, score) in [(0, row.baseline), (1, row.with_skill)] {
            let Some(score) = score else { continue };
            bytes.truncate(shared);
            bytes.extend([arm].into_iter().chain(((score * 1e6).round() as i64).to_le_bytes()));
            let hash = blake3::hash(&bytes);
            self.0 = self.0.wrapping_add(u128::from_le_bytes(std::array::from_fn(|at| hash.as_bytes()[at])));
        }
    }

    pub fn evaluation_id(self, form: &str, skill: &str) -> String {
        evaluation_id(form, &[skill, &self.0.to_string()])
    }
}
