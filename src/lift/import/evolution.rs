//! The `metrics.json` of hermes-agent-self-evolution: two held-out means, from 0 to 1.

use super::cell::{Cell, label_in};
use super::find::Found;
use super::json::Document;
use super::reports::{Evaluation, of_means};
use crate::lift::OVERALL;
use crate::model::{Result, ScoreRow};

pub fn read(found: &Found) -> Result<Evaluation> {
    let metrics = Document::read(&found.path)?;
    let score = |key| {
        let points = Cell::from(&metrics.value[key]).points(1.0);
        points.map_err(|cause| metrics.fault(key, &format!("`{key}`: {cause}")))
    };
    let skill = label_in(&metrics.value["skill_name"]);
    Ok(of_means(vec![ScoreRow {
        skill: skill.ok_or_else(|| metrics.fault("skill_name", "`skill_name` is missing"))?,
        dimension: OVERALL.into(),
        n_cases: Cell::from(&metrics.value["holdout_examples"]).count(),
        baseline: score("baseline_score")?,
        with_skill: score("evolved_score")?,
        origin: Some(found.origin.clone()),
        ..ScoreRow::default()
    }]))
}
