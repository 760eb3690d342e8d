//! NVIDIA's `benchmarks.json`: a mean for each skill, agent and dimension.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde_json::Value;

use super::cell::{Cell, agent_name};
use super::find::Found;
use super::json::Document;
use super::reports::{Evaluation, implied_baseline, of_means};
use super::table::Faults;
use crate::model::{Result, ScoreRow};

pub fn read(found: &Found) -> Result<Vec<Evaluation>> {
    let document = Document::read(&found.path)?;
    let listed = document.value["skills"].as_array().into_iter().flatten();
    let about: HashMap<&str, &Value> =
        listed.filter_map(|skill| Some((skill["catalog_dir"].as_str()?, skill))).collect();
    let mut skills: BTreeMap<String, Vec<ScoreRow>> = BTreeMap::new();
    let mut faults = Faults::default();
    for (line, result) in document.items(Some("results"))? {
        let skill = result["catalog_dir"].as_str().and_then(|name| about.get(name).copied());
        match score_row(result, skill.unwrap_or(&Value::Null)) {
            Ok(row) => {
                let row = ScoreRow { origin: Some(found.origin.clone()), ..row };
                skills.entry(row.skill.clone()).or_default().push(row);
            }
            Err(cause) => faults.add(format!("{}:{line}: {cause}", found.path.display()))?,
        }
    }
    faults.finish()?;
    Ok(skills.into_values().map(of_means).collect())
}

fn score_row(result: &Value, skill: &Value) -> Result<ScoreRow, String> {
    let in_field = |key: &'static str| move |cause| format!("`{key}`: {cause}");
    let label = |key| Cell::from(&result[key]).label().map_err(in_field(key));
    let required = |key| label(key)?.ok_or_else(|| format!("`{key}` is missing"));
    let with_skill = Cell::from(&result["score_pct"]).points(100.0).map_err(in_field("score_pct"))?;
    let lift = Cell::from(&result["uplift_pct"]).number(|_| false).map_err(in_field("uplift_pct"))?;
    Ok(ScoreRow {
        skill: required("catalog_dir")?,
        component: label("component")?,
        agent: label("agent")?.map(|agent| agent_name(&agent)),
        dimension: required("dimension")?.to_lowercase(),
        // `num` counts attempts, which may be several to a task.
        n_cases: [&result["num"], &skill["tasks"]]
            .into_iter()
            .filter_map(|count| Cell::from(count).count())
            .min(),
        baseline: with_skill.zip(lift).map(|(score, lift)| implied_baseline(score, lift)).transpose()?,
        with_skill,
        evaluated_at: Cell::from(&skill["evaluation_date"]).time(),
        ..ScoreRow::default()
    })
}
