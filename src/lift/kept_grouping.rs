//! The grouping that an analyst last chose for `lift.parquet`, which a night refreshes and keeps.

use std::fs;
use std::path::Path;

use super::{GroupBy, Settings};
use crate::disk::write_atomically;
use crate::model::{AtPath, LiftRow, Result};
use crate::store::read_table;

const FILE: &str = "grouping.json";

pub fn write(dir: &Path, settings: Option<&Settings>) -> Result<()> {
    let path = dir.join(FILE);
    write_atomically(&path, &serde_json::to_vec_pretty(&settings).at(&path)?)
}

/// `None` if nobody chose one.
pub fn read(dir: &Path, defaults: &Settings) -> Option<Settings> {
    let recorded = fs::read(dir.join(FILE)).ok().and_then(|json| serde_json::from_slice(&json).ok());
    recorded.unwrap_or_else(|| of_rows(&read_table(dir).ok()?, defaults))?.checked().ok()
}

/// Where no choice is on record, as in a store of 0.1.0, the rows show it. A night's include pooled ones.
fn of_rows(rows: &[LiftRow], defaults: &Settings) -> Option<Settings> {
    let labels = |row: &LiftRow| [&row.skill, &row.component, &row.agent, &row.model].map(Option::is_some);
    let fields = [GroupBy::Skill, GroupBy::Component, GroupBy::Agent, GroupBy::Model];
    let by = Vec::from_iter((0..4).filter(|at| rows.iter().any(|row| labels(row)[*at])).map(|at| fields[at]));
    let is_nights = by.is_empty() || (by == [GroupBy::Skill] && rows.iter().any(|row| row.skill.is_none()));
    let confidence = rows.first()?.confidence_level;
    (!is_nights).then(|| Settings { by, confidence, ..defaults.clone() })
}
