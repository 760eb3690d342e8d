//! Bodies as sets of five-word runs, each sorted with its rarest runs first.

use rayon::prelude::*;

use super::corpus::number_distinct;
use super::shingles::{Likeness, mix, shared_if_at_least, similarity_from};

/// The top bits of a run's hash give way to how common the run is, so a plain sort orders by both.
const RARITY_BITS: u32 = 4;
/// Rarity is judged on a sample, whose counts fit the processor's cache. A wrong guess costs
/// time, never a pair.
const SAMPLED_RUNS: usize = 2 << 20;
const SKETCH_WORDS: usize = 16;
/// Keeps rounding from excluding a pair that lies exactly on the threshold.
pub(super) const SLACK: f64 = 1e-7;

/// Each run flips one bit, so two sketches differ in no more bits than their sets do in runs.
type Sketch = [u64; SKETCH_WORDS];

pub struct Bodies {
    sets: Vec<Vec<u64>>,
    sketches: Vec<Sketch>,
}

impl Bodies {
    /// Takes the [`super::run_hashes`] of each text. Texts with the same words become one body,
    /// unless they have no run. Also gives each text's body.
    pub fn collapse(mut texts: Vec<Vec<u64>>) -> (Self, Vec<usize>) {
        let keys = texts.iter().enumerate().map(|(at, runs)| (runs, runs.is_empty().then_some(at)));
        let (body_of, firsts) = number_distinct(keys);
        let mut sets: Vec<Vec<u64>> = firsts.iter().map(|at| std::mem::take(&mut texts[*at])).collect();
        drop(texts);
        let counts = count_sample(&sets);
        let finish = |set: &mut Vec<u64>| {
            for run in set.iter_mut() {
                let commonness = (counts[*run as usize & (counts.len() - 1)].saturating_sub(1) | 1).ilog2();
                *run = u64::from(commonness) << (64 - RARITY_BITS) | *run & (u64::MAX >> RARITY_BITS);
            }
            set.sort_unstable();
            set.dedup();
            let mut sketch = [0; SKETCH_WORDS];
            for run in set {
                sketch[(*run >> 6) as usize % SKETCH_WORDS] ^= 1 << (*run % 64);
            }
            sketch
        };
        let sketches = sets.par_iter_mut().map(finish).collect();
        (Self { sets, sketches }, body_of)
    }

    pub fn count(&self) -> usize {
        self.sets.len()
    }

    pub fn runs(&self, body: usize) -> &[u64] {
        &self.sets[body]
    }

    pub fn compare(&self, a: usize, b: usize) -> Likeness {
        let (first, second) = (self.sets[a].len(), self.sets[b].len());
        self.sharing(a, b, 0.0).unwrap_or(Likeness { shared: 0, first, second })
    }

    /// The most that the similarity of `a` and `b` can be, without reading either set.
    pub(super) fn ceiling(&self, a: usize, b: usize) -> f64 {
        let (first, second) = (self.sets[a].len(), self.sets[b].len());
        let flipped: u32 =
            self.sketches[a].iter().zip(&self.sketches[b]).map(|(a, b)| (a ^ b).count_ones()).sum();
        let apart = (flipped as usize).max(first.abs_diff(second));
        (first + second - apart) as f64 / (first + second + apart).max(1) as f64
    }

    /// The exact similarity, if it reaches `threshold`.
    pub fn similarity_from(&self, a: usize, b: usize, threshold: f64) -> Option<f64> {
        if self.ceiling(a, b) + SLACK < threshold {
            return None;
        }
        similarity_from(&self.sets[a], &self.sets[b], threshold)
    }

    /// The exact likeness, if `holder` holds at least `share` of `held`, which comes first.
    pub fn held_from(&self, held: usize, holder: usize, share: f64) -> Option<Likeness> {
        let least = self.sets[held].len() as f64 * share;
        self.sharing(held, holder, least).filter(|likeness| likeness.first_in_second() >= share)
    }

    fn sharing(&self, a: usize, b: usize, least: f64) -> Option<Likeness> {
        let (first, second) = (self.sets[a].len(), self.sets[b].len());
        let shared =
            if a == b { first } else { shared_if_at_least(&self.sets[a], &self.sets[b], least as usize)? };
        Some(Likeness { shared, first, second })
    }
}

/// How often each run comes in a sample of the bodies, by its hash's low bits.
fn count_sample(sets: &[Vec<u64>]) -> Vec<u16> {
    let total: usize = sets.iter().map(Vec::len).sum();
    let one_in = total.div_ceil(SAMPLED_RUNS).max(1) as u64;
    let mut counts = vec![0u16; (2 * total.min(SAMPLED_RUNS)).next_power_of_two()];
    let mask = counts.len() - 1;
    for (_, set) in (0..).zip(sets).filter(|(at, _)| mix(mix(*at)).is_multiple_of(one_in)) {
        for run in set {
            counts[*run as usize & mask] = counts[*run as usize & mask].saturating_add(1);
        }
    }
    counts
}
