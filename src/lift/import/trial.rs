//! Trials of one arm each, as SkillEvaluator and Harbor record them, and their pairing.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde_json::Value;

use super::cell::{Cell, publishable};
use crate::lift::{OVERALL, rounded};
use crate::model::ScoreRow;

/// Only newer versions of SkillEvaluator have it.
const TOKEN_METRIC: &str = "token_efficiency";
/// Each dimension is the mean of its SkillEvaluator metrics.
const DIMENSIONS: [(&str, &[&str]); 5] = [
    ("correctness", &["accuracy"]),
    ("discoverability", &["skill_execution"]),
    ("effectiveness", &["goal_accuracy", "behavior_check"]),
    ("efficiency", &["skill_efficiency", TOKEN_METRIC]),
    ("security", &["security"]),
];

/// The points for each metric of a dimension that applies. All `None` if the dimension has no score.
pub type Parts = [Option<f64>; 2];
pub type Scores = BTreeMap<String, Parts>;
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
/// A metric is left out of its dimension if `details` says that it does not apply, or if there is an
/// `overall`, which SkillEvaluator gives only when every metric that applies has a score.
pub fn dimension_scores(
    metrics: &BTreeMap<&str, &Value>,
    details: &Value,
    scale: f64,
) -> Result<Scores, BadScore> {
    let has_standard = metrics.keys().any(|name| is_standard_metric(name) && *name != TOKEN_METRIC);
    let is_whole = metrics.get(OVERALL).is_some_and(|overall| overall.is_number());
    let mut scores = Scores::new();
    for (dimension, names) in DIMENSIONS {
        if !has_standard || !names.iter().any(|name| metrics.contains_key(name)) {
            continue;
        }
        let (mut parts, mut is_complete) = (Parts::default(), true);
        for (part, name) in parts.iter_mut().zip(names) {
            let value = metrics.get(name).copied().unwrap_or(&Value::Null);
            *part = points(name, value, scale)?;
            let does_not_apply = [&details[name], value].iter().any(|it| it["status"] == "not_applicable");
            is_complete &= part.is_some() || does_not_apply || is_whole || *name == TOKEN_METRIC;
        }
        scores.insert(dimension.into(), if is_complete { parts } else { Parts::default() });
    }
    for (name, value) in metrics {
        if !(has_standard && (is_standard_metric(name) || *name == OVERALL)) {
            add_dimension(&mut scores, name, value, scale)?;
        }
    }
    Ok(scores)
}

/// Adds a metric that is a dimension by itself.
pub fn add_dimension(scores: &mut Scores, name: &str, value: &Value, scale: f64) -> Result<(), BadScore> {
    scores.insert(publishable(&name.to_lowercase()), [points(name, value, scale)?, None]);
    Ok(())
}

/// The mean of an arm's metrics. Where the other arm has a score too, only of those that both have.
fn comparable_mean(own: Parts, other: Parts) -> Option<f64> {
    let is_alone = other == Parts::default();
    let shared =
        || own.into_iter().zip(other).filter_map(|(own, other)| own.filter(|_| is_alone || other.is_some()));
    shared().next().map(|_| rounded(shared().sum::<f64>() / shared().count() as f64))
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
            let parts = |trial: Option<&&Trial>, dimension: &str| {
                trial.and_then(|it| it.scores.get(dimension).copied()).unwrap_or_default()
            };
            rows.extend(dimensions.iter().map(|dimension| ScoreRow {
                dimension: (*dimension).into(),
                case_id: Some(case.into()),
                attempt: Some(attempt as i64 + 1),
                baseline: comparable_mean(parts(before, dimension), parts(after, dimension)),
                with_skill: comparable_mean(parts(after, dimension), parts(before, dimension)),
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
