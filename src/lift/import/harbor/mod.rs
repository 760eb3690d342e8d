//! Harbor jobs: `<job>/<trial>/result.json`.

mod arms;
mod errors;
mod pairs;

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::Value;

use super::ImportSettings;
use super::cell::{Cell, agent_name, label_in, publishable};
use super::find::{Found, folder_name};
use super::json::Document;
use super::trial::{Scores, Trial, dimension_scores, seconds_taken, tokens_used};
use crate::model::Result;
pub use arms::ArmFolders;
use arms::{Sign, sign_in};
use errors::has_valid_reward;
pub use pairs::pair_jobs;

pub const FORM: &str = "harbor";

pub struct HarborTrial {
    job: PathBuf,
    job_origin: String,
    /// Tells this trial from any in another job.
    id: String,
    uuid: Option<String>,
    /// How many folders, from the job upwards, lie in the input.
    folders_in_input: usize,
    sign: Sign,
    is_placed_by_user: bool,
    /// The letters of the name of its tasks' folder, if that name marks the baseline.
    baseline_tasks: Option<String>,
    agent: Option<String>,
    model: Option<String>,
    skills: BTreeSet<String>,
    trial: Trial,
}

pub fn read(found: &Found, import: &ImportSettings) -> Result<HarborTrial> {
    let document = Document::read(&found.path)?;
    let result = &document.value;
    let rewards = result["verifier_result"]["rewards"].as_object().filter(|_| has_valid_reward(result));
    let scores = rewards.map_or(Ok(Scores::new()), |rewards| {
        let metrics = rewards.iter().map(|(key, value)| (key.as_str(), value)).collect();
        dimension_scores(&metrics, &Value::Null, import.scale.unwrap_or(1.0))
    });
    let advice = "; if rewards have another full score, give it with --scale";
    let (settings, about) = (&result["config"]["agent"], &result["agent_info"]);
    let asked_model = || {
        settings["model_name"].as_str().map(|name| publishable(name.split_once('/').map_or(name, |it| it.1)))
    };
    let folder = found.canonical.with_file_name("");
    let names = [
        label_in(&result["id"]),
        label_in(&result["trial_name"]),
        label_in(&result["started_at"]),
        folder_name(&folder),
    ];
    let case =
        label_in(&result["task_name"]).ok_or_else(|| document.fault("task_name", "`task_name` is empty"))?;
    let task =
        result["config"]["task"]["path"].as_str().or(result["task_id"]["path"].as_str()).unwrap_or_default();
    let task_set =
        task.trim_end_matches(['/', '\\']).rsplit(['/', '\\']).nth(1).or(result["source"].as_str());
    let first_job = result["config"]["trials_dir"].as_str().and_then(|dir| dir.rsplit(['/', '\\']).next());
    let job_name = folder.parent().and_then(folder_name);
    let around = found.origin.rsplit('/').skip(3);
    let chosen = import.arms.sign(&[&folder.to_string_lossy(), task]);
    let folders = task_set.into_iter().chain(job_name.as_deref()).chain(around).chain(first_job);
    let is_baseline_set = chosen.is_none() && sign_in(task_set, &case) == Sign::Baseline;
    Ok(HarborTrial {
        uuid: label_in(&result["id"]),
        folders_in_input: found.origin.split('/').count().saturating_sub(2),
        sign: chosen.unwrap_or_else(|| sign_in(folders, &case)),
        is_placed_by_user: chosen.is_some(),
        baseline_tasks: task_set
            .filter(|_| is_baseline_set)
            .map(|name| name.replace(['-', '_'], "").to_lowercase()),
        job: folder.parent().unwrap_or(&folder).into(),
        job_origin: found.origin.rsplitn(3, '/').last().unwrap_or_default().into(),
        id: names.map(Option::unwrap_or_default).join("\0"),
        agent: label_in(&about["name"]).or_else(|| label_in(&settings["name"])).map(|name| agent_name(&name)),
        model: label_in(&about["model_info"]["name"]).or_else(asked_model),
        skills: settings["skills"].as_array().into_iter().flatten().filter_map(skill_name).collect(),
        trial: Trial {
            case,
            scores: scores.map_err(|(key, cause)| document.fault(&key, &(cause + advice)))?,
            tokens: tokens_used(result),
            seconds: seconds_taken(result),
            started_at: Cell::from(&result["started_at"]).time(),
        },
    })
}

/// The last part of a path, a git URL or `org/name@ref`. A repository's `skills` folder goes by the
/// repository, as in Harbor's cache: `<org>/<name>/<commit>/skills`.
fn skill_name(source: &Value) -> Option<String> {
    let source = source.as_str().or_else(|| source["name"].as_str())?;
    let is_shorthand = !source.contains(':') && !source.starts_with(['/', '.', '~']);
    let source = source.split_once('@').filter(|_| is_shorthand).map_or(source, |(name, _)| name);
    let parts: Vec<&str> =
        source.split(['/', '\\']).filter(|part| !matches!(*part, "" | "." | "SKILL.md")).collect();
    let is_commit = |part: &str| part.len() >= 40 && part.bytes().all(|byte| byte.is_ascii_hexdigit());
    let name = match parts[..] {
        [.., name, commit, "skills"] | [.., name, commit] if is_commit(commit) => name,
        [.., name, "tree", _, "skills"] | [.., name, "tree", _] if source.contains("://") => name,
        _ => parts.last()?,
    };
    Some(publishable(name.split('@').next()?.trim_end_matches(".git")))
}
