//! Finds the folders of a mirror that are no longer as they were written, so that they are fetched again.

use std::collections::BTreeSet;
use std::path::Path;

use rayon::prelude::*;

use super::ledger::{Held, State};
use crate::disk::tree_digest;

/// Each sync reads about this many folders, or one in [`LONGEST_ROUND`] if that is more.
const FOLDERS_IN_A_TURN: usize = 1000;
const LONGEST_ROUND: usize = 32;

/// Checks this turn's share of the folders and the `suspects`, and all of them if one of those is
/// damaged. Gives the number that are.
pub(super) fn distrust_damaged(state: &mut State, root: &Path, suspects: &BTreeSet<String>) -> usize {
    let round = state.held.len().div_ceil(FOLDERS_IN_A_TURN).clamp(1, LONGEST_ROUND);
    state.turn = state.turn.wrapping_add(1);
    let turn = state.turn % round;
    let is_due =
        |path: &str| crc32fast::hash(path.as_bytes()) as usize % round == turn || suspects.contains(path);
    let mut check = |is_chosen: &(dyn Fn(&str) -> bool + Sync)| -> usize {
        let distrust = |(path, held): (&String, &mut Held)| {
            let is_as_written =
                |written| tree_digest(&root.join(path)).is_ok_and(|found| found.to_string() == written);
            let is_damaged = is_chosen(path) && !held.origin.written.as_deref().is_none_or(is_as_written);
            if is_damaged || held.origin.written.is_none() {
                held.key = None;
            }
            usize::from(is_damaged)
        };
        state.held.par_iter_mut().map(distrust).sum()
    };
    match check(&is_due) {
        0 => 0,
        damaged => damaged + check(&|path| !is_due(path)),
    }
}
