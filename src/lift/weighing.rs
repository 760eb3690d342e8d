//! One answer from a skill's scores on several dimensions, for commands that must say yes or no.

use std::collections::BTreeSet;

use super::{OVERALL, Settings, summarise_rows};
use crate::model::{Decision, LiftRow, Result, ScoreRow};

/// Whether the task got done. A skill lifts `discoverability` just by being there.
const OUTCOME_DIMENSIONS: [&str; 2] = ["correctness", "effectiveness"];
/// A better answer may cost more, so a fall here does not cancel a gain.
const COST_DIMENSION: &str = "efficiency";

#[derive(Debug, Clone, Default, serde::Serialize)]
pub struct Weighing {
    pub decision: Decision,
    pub reason: String,
    /// The deciding dimensions, taken together.
    pub deciding: Option<LiftRow>,
    pub dimensions: Vec<LiftRow>,
}

impl Weighing {
    pub fn lacking(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), ..Self::default() }
    }
}

/// Whether the scores that carry this skill digest show that it helps.
pub fn lift_shown(scores: &[ScoreRow], digest: &str) -> Result<Weighing> {
    let own: Vec<_> =
        scores.iter().filter(|row| row.skill_digest.as_deref() == Some(digest)).cloned().collect();
    if own.is_empty() {
        return Ok(Weighing::lacking("no scores carry this version's digest; `catalog eval run` makes them"));
    }
    weigh(&own, &[], &Settings::default())
}

/// Weighs the scores of one skill. With no `dimensions` named, the outcome dimensions decide.
pub fn weigh(scores: &[ScoreRow], dimensions: &[String], settings: &Settings) -> Result<Weighing> {
    let is_paired = |row: &&ScoreRow| row.baseline.is_some() && row.with_skill.is_some();
    let scored: BTreeSet<&str> = scores.iter().filter(is_paired).map(|row| row.dimension.as_str()).collect();
    let present: BTreeSet<&str> = scores.iter().map(|row| row.dimension.as_str()).collect();
    if let Some(absent) = dimensions.iter().find(|name| !present.contains(name.as_str())) {
        return Ok(Weighing::lacking(format!("there are no scores for the dimension `{absent}`")));
    }
    let among = |names: &[&str]| -> Vec<&str> {
        present.iter().copied().filter(|name| names.contains(name)).collect()
    };
    let choices = [
        among(&dimensions.iter().map(String::as_str).collect::<Vec<_>>()),
        among(&OUTCOME_DIMENSIONS),
        among(&[OVERALL]),
        scored.into_iter().collect(),
        present.iter().copied().collect(),
    ];
    let names = choices.into_iter().find(|names| !names.is_empty()).unwrap_or_default();

    // One skill under two names is still one skill, so that its cases are the clusters.
    let as_one =
        |row: &ScoreRow| ScoreRow { skill: String::new(), skill_id: None, skill_digest: None, ..row.clone() };
    let mut scores: Vec<ScoreRow> = scores.iter().map(as_one).collect();
    let dimensions = summarise_rows(&scores, settings)?;
    scores.retain(|row| names.contains(&row.dimension.as_str()));
    let together = Settings { dimensions_as: Some(names.join(" + ")), ..settings.clone() };
    let Some(deciding) = summarise_rows(&scores, &together)?.pop() else {
        return Ok(Weighing::lacking("there are no scores"));
    };
    let harmed =
        dimensions.iter().find(|row| row.decision == Decision::Harms && row.dimension != COST_DIMENSION);
    let (decision, reason) = match harmed {
        Some(row) => (Decision::Harms, describe(row)),
        None => (deciding.decision, describe(&deciding)),
    };
    Ok(Weighing { decision, reason, deciding: Some(deciding), dimensions })
}

fn describe(row: &LiftRow) -> String {
    let mut words = row.dimension.clone();
    if let Some(lift) = row.lift {
        words += &format!(" {lift:+.1} points");
    }
    if let Some((low, high)) = row.ci_low.zip(row.ci_high) {
        let level = super::rounded(row.confidence_level * 100.0);
        words += &format!(" ({level}% interval {low:+.1} to {high:+.1}, {} cases)", row.n_clusters);
    }
    if let Some(reason) = &row.reason {
        words += &format!("; {reason}");
    }
    if let Some(more) = row.more_cases.filter(|more| *more > 0) {
        words += &format!("; about {more} more cases would settle it");
    }
    words
}
