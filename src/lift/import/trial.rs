//! Trials of one arm each, as SkillEvaluator and Harbor record them, and their pairing.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde_json::Value;

use super::cell::{Cell, publishable};
use crate::lift::{OVERALL, rounded};
use crate::model::ScoreRow;

/// Each dimension is the mean of its SkillEvaluator metrics.
const DIMENSIONS: [(&str, &[&str]); 5] = [
    ("correctness", &["accuracy"]),
    ("discoverability", &["skill_execution"]),
    ("effectiveness", &["goal_accuracy", "behavior_check"]),
    ("efficiency", &["skill_efficiency"]),
    ("security", &["security"]),
];

/// Points by dimension. `None` where the trial has the metric but no value.
pub type Scores = BTreeMap<String, Option<f64>>;
/// The key of a value that is no score, and why.
pub type BadScore = (String, String);

#[derive(Clone, Default)]
pub struct Trial {
    pub case: String,
    /// Empty if the trial failed.
    pub scores: Scores,
    pub tokens: Option<i64>,
    pub seconds: Option<f64>,
    pub started_at: Option<Timestamp>,
}

pub fn is_standard_metric(name: &str) -> bool {
    DIMENSIONS.iter().any(|(_, metrics)| metrics.contains(&name))
}

fn points(key: &str, value: &Value, scale: f64) -> Result<Option<f64>, BadScore> {
    let value = if value.is_object() { &value["score"] } else { value };
    Cell::from(value).points(scale).map_err(|cause| (key.into(), format!("`{key}`: {cause}")))
}

/// The dimensions that named metrics give. One that is not SkillEvaluator's is a dimension itself.
pub fn dimension_scores(metrics: &BTreeMap<&str, &Value>, scale: f64) -> Result<Scores, BadScore> {
    let mut scores = Scores::new();
    for (dimension, parts) in DIMENSIONS {
        if parts.iter().any(|part| metrics.contains_key(part)) {
            let value = |part: &&str| points(part, metrics.get(part).copied().unwrap_or(&Value::Null), scale);
            let sum = parts.iter().map(value).sum::<Result<Option<f64>, _>>()?;
            scores.insert(dimension.into(), sum.map(|sum| rounded(sum / parts.len() as f64)));
        }
    }
    let has_standard = !scores.is_empty();
    for (name, value) in metrics {
        if !(is_standard_metric(name) || (has_standard && *name == OVERALL)) {
            scores.insert(publishable(&name.to_lowercase()), points(name, value, scale)?);
        }
    }
    Ok(scores)
}

/// The tokens in and out that a Harbor result records, over all its steps.
pub fn tokens_used(result: &Value) -> Option<i64> {
    let of = |holder: &Value| {
        let counts = ["n_input_tokens", "n_output_tokens"].map(|key| holder["agent_result"][key].as_i64());
        counts.into_iter().flatten().reduce(i64::saturating_add)
    };
    of(result)
        .or_else(|| result["step_results"].as_array()?.iter().filter_map(of).reduce(i64::saturating_add))
}

/// The agent's own time if a Harbor result records it, else the whole trial's.
pub fn seconds_taken(result: &Value) -> Option<f64> {
    let of = |timing: &Value| {
        let [start, end] = ["started_at", "finished_at"].map(|key| Cell::from(&timing[key]).time());
        Some(end?.duration_since(start?).as_secs_f64()).filter(|seconds| *seconds >= 0.0)
    };
    of(&result["agent_execution"]).or_else(|| of(result))
}

/// A row for each case, attempt and dimension. Attempts pair in the order given.
pub fn pair_trials(labels: &ScoreRow, baseline: &[&Trial], with_skill: &[&Trial]) -> Vec<ScoreRow> {
    let all = baseline.iter().chain(with_skill);
    let mut dimensions: BTreeSet<&str> =
        all.flat_map(|trial| trial.scores.keys()).map(String::as_str).collect();
    if dimensions.is_empty() {
        dimensions.insert(OVERALL);
    }
    let mut cases: BTreeMap<&str, [Vec<&Trial>; 2]> = BTreeMap::new();
    for (arm, trials) in [baseline, with_skill].into_iter().enumerate() {
        trials.iter().for_each(|trial| cases.entry(&trial.case).or_default()[arm].push(trial));
    }
    let mut rows = Vec::new();
    for (case, arms) in cases {
        for attempt in 0..arms[0].len().max(arms[1].len()) {
            let [before, after] = arms.each_ref().map(|trials| trials.get(attempt));
            rows.extend(dimensions.iter().map(|dimension| ScoreRow {
                dimension: (*dimension).into(),
                case_id: Some(case.into()),
                attempt: Some(attempt as i64 + 1),
                baseline: before.and_then(|trial| *trial.scores.get(*dimension)?),
                with_skill: after.and_then(|trial| *trial.scores.get(*dimension)?),
                baseline_tokens: before.and_then(|trial| trial.tokens),
                with_skill_tokens: after.and_then(|trial| trial.tokens),
                baseline_seconds: before.and_then(|trial| trial.seconds),
                with_skill_seconds: after.and_then(|trial| trial.seconds),
                evaluated_at: labels.evaluated_at.or_else(|| after.or(before)?.started_at),
                ..labels.clone()
            }));
        }
    }
    rows
}
