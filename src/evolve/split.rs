//! Half of the cases to learn from, a quarter to choose by, and a quarter for the gate alone.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::eval::Journal;
use crate::eval::cases::Case;
use crate::model::{AtPath, Error, Result};

const SPLIT_FILE: &str = "split.json";
const FEWEST_CASES: usize = 4;

pub struct Split {
    pub train: Vec<Case>,
    pub validation: Vec<Case>,
    pub held_out: Vec<Case>,
    /// Cases left out because another has the same prompt, which could leak across the parts.
    pub repeats: usize,
}

/// A number that depends on the seed and the key alone, and so is the same in every version.
pub fn draw(seed: u64, key: &str) -> u64 {
    let hash = blake3::hash(format!("{seed}:{key}").as_bytes());
    u64::from_le_bytes(hash.as_bytes().as_chunks().0[0])
}

fn essence(case: &Case) -> String {
    let words = case.prompt.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
    let inputs: Vec<_> = case.inputs.iter().map(|input| input.name.to_string_lossy()).collect();
    format!("{}\n{}", words.trim_end_matches(['.', '?', '!']), inputs.join("\n"))
}

impl Split {
    pub fn new(mut cases: Vec<Case>, seed: u64) -> Result<Self> {
        let (given, mut seen) = (cases.len(), HashSet::new());
        cases.retain(|case| seen.insert(essence(case)));
        if cases.len() < FEWEST_CASES {
            return Err(Error::usage(format!(
                "evolving needs at least {FEWEST_CASES} distinct cases that can be graded, and there are {}; \
                 add some with --cases, --generate or --transcripts",
                cases.len()
            )));
        }
        cases.sort_by_cached_key(|case| draw(seed, &essence(case)));
        let (repeats, quarter) = (given - cases.len(), cases.len() / 4);
        let held_out = cases.split_off(cases.len() - quarter);
        let validation = cases.split_off(cases.len() - quarter);
        Ok(Self { train: cases, validation, held_out, repeats })
    }

    /// The ids in each part.
    pub fn ids(&self) -> Value {
        let ids = |cases: &[Case]| cases.iter().map(|case| case.id.clone()).collect::<Vec<_>>();
        json!({"train": ids(&self.train), "validation": ids(&self.validation), "held_out": ids(&self.held_out)})
    }

    /// Records the split, or checks it against an earlier start's. Under another split, the scores so
    /// far would be of other cases, and a held-out case may already have been trained on.
    pub fn keep_in(&self, journal: &Journal) -> Result<()> {
        match journal.load::<Value>(SPLIT_FILE)? {
            None => journal.save(SPLIT_FILE, &self.ids()),
            Some(earlier) if earlier == self.ids() => Ok(()),
            Some(_) => {
                Err("the cases have changed since this run began; name another --out, or pass --fresh")
                    .at_input(journal.dir())
            }
        }
    }

    /// The training cases of a round. Each pass over them is in a new order.
    pub fn batch(&self, seed: u64, round: usize, size: usize) -> Vec<Case> {
        let per_pass = self.train.len().div_ceil(size);
        let mut order: Vec<&Case> = self.train.iter().collect();
        order.sort_by_cached_key(|case| draw(seed, &format!("pass {} {}", round / per_pass, case.id)));
        order.into_iter().skip(round % per_pass * size).take(size).cloned().collect()
    }
}
