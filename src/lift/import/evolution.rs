//! The `metrics.json` of hermes-agent-self-evolution: two held-out means, from 0 to 1.

use super::cell::Cell;
use super::find::Found;
use super::json::Document;
use super::reports::{Evaluation, of_means};
use crate::lift::OVERALL;
use crate::model::{Result, ScoreRow};

pub fn read(found: &Found) -> Result<Evaluation> {
    let metrics = Document::read(&found.path)?;
    let score = |key| {
        let points = Cell::from(&metrics.value[key])
            .score()
            .and_then(|score| score.map(|s| s.points(1.0)).transpose());
        points.map_err(|cause| metrics.fault(key, &format!("`{key}`: {cause}")))
    };
    let skill = Cell::from(&metrics.value["skill_name"]).label().ok().flatten();
    Ok(of_means(vec![ScoreRow {
        skill: skill.ok_or_else(|| metrics.fault("skill_name", "`skill_name` is missing"))?,
        dimension: OVERALL.into(),
        n_cases: metrics.value["holdout_examples"].as_i64(),
        baseline: score("baseline_score")?,
        with_skill: score("evolved_score")?,
        origin: Some(found.origin.clone()),
        ..ScoreRow::default()
    }]))
}
