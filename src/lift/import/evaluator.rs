//! One agent's results in a SkillEvaluator run: `<run>/<agent>/<arm>/trials/<trial>/reward.json`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::cell::{Cell, agent_name, label_in, publishable};
use super::find::{Found, RESULT_FILE, folder_name};
use super::identity::evaluation_id;
use super::json::{Document, optional_json};
use super::reports::Evaluation;
use super::trial::{
    Scores, Trial, add_dimension, dimension_scores, is_standard_metric, pair_trials, seconds_taken,
    tokens_used,
};
use crate::lift::places::{Stamp, stamp_at};
use crate::lift::{OVERALL, rounded};
use crate::model::{AtPath, Observer, Result, ScoreRow};

pub const FORM: &str = "skillevaluator";
pub const ARMS: [&str; 2] = ["without-skill", "with-skill"];
pub const TRIALS: &str = "trials";

/// A row of a trial, and whether it speaks for the whole trial and not for one step.
type Step = (bool, Trial);

pub fn read(found: &Found, observer: &dyn Observer) -> Result<Option<Evaluation>> {
    let agent_dir = found.path.canonicalize().at_input(&found.path)?;
    let run_dir = agent_dir.parent().unwrap_or(&agent_dir);
    let result = optional_json(&run_dir.join(RESULT_FILE));
    let is_layout = |dir: &&Path| dir.ends_with("results") || dir.ends_with("evals");
    let holder = || folder_name(run_dir.ancestors().skip(1).find(|dir| !is_layout(dir))?);
    let skill = label_in(&result["skill_name"]).or_else(holder).unwrap_or_default();
    let run = label_in(&result["run_id"]).or_else(|| folder_name(run_dir)).unwrap_or_default();
    let agent = agent_name(&folder_name(&agent_dir).unwrap_or_default());

    let mut model = None;
    let [baseline, with_skill] =
        ARMS.map(|arm| read_arm(&found.path.join(arm).join(TRIALS), &mut model, observer));
    let labels = ScoreRow {
        evaluation_id: evaluation_id(FORM, &[&skill, &run, &agent]),
        skill,
        agent: Some(agent),
        model,
        evaluated_at: Cell::from(&result["evaluated_at"]).time(),
        origin: Some(found.origin.clone()),
        ..ScoreRow::default()
    };
    let rows = pair_trials(&labels, &Vec::from_iter(&baseline), &Vec::from_iter(&with_skill));
    Ok((!rows.is_empty()).then_some(rows))
}

/// Changes when a trial is added or any file that gives scores is written.
pub fn stamp(agent_dir: &Path) -> Stamp {
    let trials =
        ARMS.iter().flat_map(|arm| fs::read_dir(agent_dir.join(arm).join(TRIALS))).flatten().flatten();
    let files = trials.flat_map(|trial| [trial.path(), trial.path().join("reward.json")]);
    files
        .chain([agent_dir.with_file_name(RESULT_FILE)])
        .filter_map(|path| stamp_at(&path))
        .fold(0, u64::wrapping_add)
}

/// A trial's name before `__`, without `-attemptN`; and that N.
fn case_and_attempt(name: &str) -> (&str, Option<u64>) {
    let split = name
        .rsplit_once("attempt")
        .and_then(|(case, number)| Some((case.strip_suffix(['-', '_'])?, Some(number.parse().ok()?))));
    split.unwrap_or((name, None))
}

/// The trials in order of attempt. One that cannot be read counts as failed.
fn read_arm(dir: &Path, model: &mut Option<String>, observer: &dyn Observer) -> Vec<Trial> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    let mut folders: Vec<PathBuf> = entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .map(|entry| entry.path())
        .collect();
    folders.sort();
    let mut steps: BTreeMap<(Option<u64>, String), Vec<Step>> = BTreeMap::new();
    for folder in &folders {
        let name = folder_name(folder).unwrap_or_default();
        let (reward, scores) = read_reward(&folder.join("reward.json")).unwrap_or_else(|error| {
            observer.warn(&format!("{error}; the trial counts as missing"));
            Default::default()
        });
        *model = model.take().or_else(|| label_in(&reward["model"]));
        let (named_case, attempt) = case_and_attempt(name.split("__").next().unwrap_or_default());
        let case = label_in(&reward["entry_id"])
            .map_or(publishable(named_case), |id| case_and_attempt(&id).0.into());
        let id = label_in(&reward["trial_id"]).unwrap_or_else(|| name.clone());
        let trial = Trial { case, scores, ..costs(folder) };
        // Ids need only be distinct within a case.
        steps.entry((attempt, format!("{}\0{id}", trial.case))).or_default().push((id == name, trial));
    }
    steps.into_values().map(join_steps).collect()
}

fn read_reward(path: &Path) -> Result<(Value, Scores)> {
    if !path.exists() {
        return Ok(Default::default());
    }
    let document = Document::read(path)?;
    let reward = &document.value;
    let status = reward["evaluation_status"].as_str().unwrap_or_default().to_lowercase();
    if matches!(status.as_str(), "error" | "failed") {
        return Ok((document.value, Scores::new()));
    }
    let entries = |key| reward[key].as_object().into_iter().flatten();
    let top = reward
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, _)| is_standard_metric(key) || *key == OVERALL);
    let metrics = entries("metrics").chain(top).map(|(key, value)| (key.as_str(), value));
    let scores = dimension_scores(&metrics.collect(), &reward["details"], 1.0).and_then(|mut scores| {
        entries("custom_metrics")
            .try_for_each(|(name, value)| add_dimension(&mut scores, name, value, 1.0))?;
        Ok(scores)
    });
    let scores = scores.map_err(|(key, cause)| document.fault(&key, &cause))?;
    Ok((document.value, scores))
}

/// From the copies of Harbor's files in the trial's folder.
fn costs(folder: &Path) -> Trial {
    let result = optional_json(&folder.join(RESULT_FILE));
    let from_trajectory = || {
        let totals = &optional_json(&folder.join("trajectory.json"))["final_metrics"];
        let counts = ["total_prompt_tokens", "total_completion_tokens"].map(|key| totals[key].as_i64());
        counts.into_iter().flatten().reduce(i64::saturating_add)
    };
    Trial {
        tokens: tokens_used(&result).or_else(from_trajectory),
        seconds: seconds_taken(&result),
        ..Trial::default()
    }
}

/// The steps of a multi-step trial count once: by the row for the whole trial, else by their mean.
fn join_steps(mut steps: Vec<Step>) -> Trial {
    if let Some(whole) = steps.iter().position(|(is_whole, _)| *is_whole) {
        return steps.swap_remove(whole).1;
    }
    let mean = |dimension: &String, part: usize| {
        let scores: Vec<f64> =
            steps.iter().filter_map(|(_, step)| step.scores.get(dimension)?[part]).collect();
        (!scores.is_empty()).then(|| rounded(scores.iter().sum::<f64>() / scores.len() as f64))
    };
    let dimensions = steps.iter().flat_map(|(_, step)| step.scores.keys());
    Trial {
        scores: dimensions.map(|name| (name.clone(), [0, 1].map(|part| mean(name, part)))).collect(),
        ..steps[0].1.clone()
    }
}
