//! Joins the two rows that the long form has for one trial.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::record::Arm;
use crate::lift::import::identity::{RowKey, row_key};
use crate::model::ScoreRow;

/// Rows whose other arm has not come yet, each with its place in the file.
#[derive(Default)]
pub struct Waiting {
    rows: HashMap<RowKey, VecDeque<(usize, Arm, ScoreRow)>>,
}

impl Waiting {
    /// The whole row, once both arms are here.
    pub fn join(&mut self, place: usize, arm: Arm, row: ScoreRow) -> Option<ScoreRow> {
        let key = row_key(&row);
        let queue = self.rows.entry(key).or_insert_with(|| VecDeque::with_capacity(1));
        let Some((_, _, other)) = queue.pop_front_if(|(_, waiting, _)| *waiting != arm) else {
            queue.push_back((place, arm, row));
            return None;
        };
        if queue.is_empty() {
            self.rows.remove(&key);
        }
        let (before, after) = if arm == Arm::Baseline { (row, other) } else { (other, row) };
        Some(ScoreRow {
            baseline: before.baseline,
            baseline_tokens: before.baseline_tokens,
            baseline_seconds: before.baseline_seconds,
            component: after.component.or(before.component),
            ..after
        })
    }

    /// The rows that stayed alone, in the file's order.
    pub fn left_over(self) -> impl Iterator<Item = ScoreRow> {
        let mut rows: Vec<_> = self.rows.into_values().flatten().collect();
        rows.sort_by_key(|(place, ..)| *place);
        rows.into_iter().map(|(.., row)| row)
    }
}
