//! Harbor jobs: `<job>/<trial>/result.json`. The skills that the agent was given tell the arm.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde_json::Value;

use super::cell::{Cell, agent_name, label_in, publishable};
use super::find::{Found, folder_name};
use super::harbor_errors::has_valid_reward;
use super::identity::evaluation_id;
use super::json::Document;
use super::trial::{Scores, Trial, dimension_scores, pair_trials, seconds_taken, tokens_used};
use crate::model::{AtPath, Observer, Result, ScoreRow};

pub const FORM: &str = "harbor";

pub struct HarborTrial {
    job: PathBuf,
    job_origin: String,
    /// Tells this trial from any in another job.
    id: String,
    agent: Option<String>,
    model: Option<String>,
    skills: BTreeSet<String>,
    trial: Trial,
}

pub fn read(found: &Found, scale: Option<f64>) -> Result<HarborTrial> {
    let document = Document::read(&found.path)?;
    let result = &document.value;
    let rewards = result["verifier_result"]["rewards"].as_object().filter(|_| has_valid_reward(result));
    let scores = rewards.map_or(Ok(Scores::new()), |rewards| {
        dimension_scores(
            &rewards.iter().map(|(key, value)| (key.as_str(), value)).collect(),
            scale.unwrap_or(1.0),
        )
    });
    let advice = "; if rewards have another full score, give it with --scale";
    let (settings, about) = (&result["config"]["agent"], &result["agent_info"]);
    let asked_model = || {
        settings["model_name"].as_str().map(|name| publishable(name.split_once('/').map_or(name, |it| it.1)))
    };
    let folder = found.path.canonicalize().at_input(&found.path)?.with_file_name("");
    let names = [
        label_in(&result["id"]),
        label_in(&result["trial_name"]),
        label_in(&result["started_at"]),
        folder_name(&folder),
    ];
    Ok(HarborTrial {
        job: folder.parent().unwrap_or(&folder).into(),
        job_origin: found.origin.rsplitn(3, '/').last().unwrap_or_default().into(),
        id: names.map(Option::unwrap_or_default).join("\0"),
        agent: label_in(&about["name"]).or_else(|| label_in(&settings["name"])).map(|name| agent_name(&name)),
        model: label_in(&about["model_info"]["name"]).or_else(asked_model),
        skills: settings["skills"].as_array().into_iter().flatten().filter_map(skill_name).collect(),
        trial: Trial {
            case: label_in(&result["task_name"])
                .ok_or_else(|| document.fault("task_name", "`task_name` is empty"))?,
            scores: scores.map_err(|(key, cause)| document.fault(&key, &(cause + advice)))?,
            tokens: tokens_used(result),
            seconds: seconds_taken(result),
            started_at: Cell::from(&result["started_at"]).time(),
        },
    })
}

/// The last part of a path, a git URL or `org/name@ref`.
fn skill_name(source: &Value) -> Option<String> {
    let source = source.as_str().or_else(|| source["name"].as_str())?;
    let last = source.rsplit(['/', '\\']).find(|part| !matches!(*part, "" | "." | "SKILL.md"))?;
    Some(publishable(last.split('@').next()?.trim_end_matches(".git")))
}

/// One evaluation for each job, skill, agent and model, with its job. The baseline may be a job of its own.
pub fn pair_jobs(trials: &[HarborTrial], observer: &dyn Observer) -> Vec<(PathBuf, Vec<ScoreRow>)> {
    let mut setups: BTreeMap<_, Vec<&HarborTrial>> = BTreeMap::new();
    trials.iter().for_each(|trial| setups.entry((&trial.agent, &trial.model)).or_default().push(trial));
    setups.into_values().flat_map(|trials| pair_setup(trials, observer)).collect()
}

fn pair_setup(mut trials: Vec<&HarborTrial>, observer: &dyn Observer) -> Vec<(PathBuf, Vec<ScoreRow>)> {
    trials.sort_by_key(|trial| (trial.trial.started_at, &trial.id));
    // Skills that both arms have are part of the setup.
    let fewest = trials.iter().map(|trial| &trial.skills).min_by_key(|skills| skills.len()).cloned();
    let is_shared = |skills: &BTreeSet<String>| {
        trials.iter().all(|trial| trial.skills.is_superset(skills))
            && trials.iter().any(|trial| trial.skills != *skills)
    };
    let shared = fewest.filter(is_shared).unwrap_or_default();
    let mut baseline = Vec::new();
    let mut arms: BTreeMap<(String, &PathBuf), Vec<&HarborTrial>> = BTreeMap::new();
    for trial in trials {
        match Vec::from_iter(trial.skills.difference(&shared).cloned()).join("+") {
            skill if skill.is_empty() => baseline.push(trial),
            skill => arms.entry((skill, &trial.job)).or_default().push(trial),
        }
    }
    if let Some(first) = baseline.first().filter(|_| arms.is_empty()) {
        observer.warn(&format!(
            "{}: {} trials without a skill have no counterpart; give the job with the skill in the same command",
            first.job.display(),
            baseline.len()
        ));
    }
    let pair = |((skill, job), with_skill): (&(String, &PathBuf), &Vec<&HarborTrial>)| {
        let has_own_baseline = baseline.iter().any(|trial| trial.job == **job);
        let tried: BTreeSet<&str> = with_skill.iter().map(|trial| trial.trial.case.as_str()).collect();
        let serves = |trial: &&&HarborTrial| {
            (trial.job == **job || !has_own_baseline)
                && (arms.len() == 1 || tried.contains(trial.trial.case.as_str()))
        };
        let first = with_skill[0];
        let labels = ScoreRow {
            evaluation_id: evaluation_id(FORM, &[skill, &first.id]),
            skill: skill.clone(),
            agent: first.agent.clone(),
            model: first.model.clone(),
            origin: Some(first.job_origin.clone()),
            ..ScoreRow::default()
        };
        let before = Vec::from_iter(baseline.iter().filter(serves).map(|trial| &trial.trial));
        let after = Vec::from_iter(with_skill.iter().map(|trial| &trial.trial));
        (PathBuf::clone(job), pair_trials(&labels, &before, &after))
    };
    arms.iter().map(pair).collect()
}
