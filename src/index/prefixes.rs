//! Finds copies by prefix filtering.
//!
//! A body that holds 90% of another must hold one of any tenth of its runs, so only each body's
//! rarest tenth is indexed. Unlike MinHash bands this misses nothing, works at any threshold, finds
//! padded copies too, and passes over the runs that a template gave to thousands of skills.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::bodies::{Bodies, SLACK};
use super::near::{Hit, MOST_PAIRS, Near};
use super::shingles::Likeness;

/// A body that holds this share of another may be a padded copy of it.
pub const HELD_SHARE: f64 = 0.9;
/// These bound one body's search, so that a crowd of near-equal bodies takes linear time.
const MOST_CANDIDATES: usize = 2048;
const MOST_STEPS: usize = 128 << 10;
const MOST_VERIFIED_ONCE_FULL: usize = 3 * MOST_PAIRS;
const MOST_HELD: usize = 16;
const MOST_HELD_TRIES: usize = 512;

/// Sorted as declared: within one run, the bodies that could match the most come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Posting {
    run: u32,
    reach: Reverse<u32>,
    body: u32,
}

pub struct Prefixes<'a> {
    bodies: &'a Bodies,
    threshold: f64,
    postings: Vec<Posting>,
    /// Where the postings begin for each value of a run's top bits.
    starts: Vec<usize>,
    shift: u32,
}

/// Which bodies one search has met. A thread reuses it from search to search.
pub struct Met {
    rounds: Vec<u32>,
    round: u32,
}

impl Met {
    fn begin(&mut self, body: usize) {
        self.round += 1;
        self.rounds[body] = self.round;
    }

    fn is_new(&mut self, body: usize) -> bool {
        std::mem::replace(&mut self.rounds[body], self.round) != self.round
    }
}

/// The runs of which any body that holds `share` of this one must hold at least one.
fn prefix(runs: &[u64], share: f64) -> &[u64] {
    let spare = (runs.len() as f64 * (1.0 - share) + SLACK) as usize;
    &runs[..(spare + 1).min(runs.len())]
}

/// The largest body that can reach `threshold` if it shares none of the runs before `position`.
fn reach(size: usize, position: usize, threshold: f64) -> u32 {
    ((size - position) as f64 * (1.0 + threshold) / threshold - size as f64 + SLACK) as u32
}

impl<'a> Prefixes<'a> {
    pub fn new(bodies: &'a Bodies, threshold: f64) -> Self {
        let indexed = |body| prefix(bodies.runs(body), threshold.min(HELD_SHARE));
        let mut postings = Vec::with_capacity((0..bodies.count()).map(|body| indexed(body).len()).sum());
        for body in 0..bodies.count() {
            let size = bodies.runs(body).len();
            postings.extend(indexed(body).iter().enumerate().map(|(position, run)| Posting {
                run: *run as u32,
                reach: Reverse(reach(size, position, threshold)),
                body: body as u32,
            }));
        }
        postings.par_sort_unstable_by_key(|posting| {
            u128::from(posting.run) << 64 | u128::from(!posting.reach.0) << 32 | u128::from(posting.body)
        });
        let bits = (postings.len() / 4).max(2).ilog2().min(31);
        let shift = 32 - bits;
        let mut starts = Vec::with_capacity((1 << bits) + 1);
        for (at, posting) in postings.iter().enumerate() {
            starts.resize((posting.run >> shift) as usize + 1, at);
        }
        starts.resize((1 << bits) + 1, postings.len());
        Self { bodies, threshold, postings, starts, shift }
    }

    pub fn met(&self) -> Met {
        Met { rounds: vec![0; self.bodies.count()], round: 0 }
    }

    /// The postings of each run. Their places are all looked up first, so that the waits for
    /// memory overlap.
    fn lists(&self, runs: &[u64]) -> impl Iterator<Item = impl Iterator<Item = &Posting>> {
        let bucket = |run: &u64| {
            let at = (*run as u32 >> self.shift) as usize;
            let bucket = &self.postings[self.starts[at]..self.starts[at + 1]];
            (*run as u32, bucket, bucket.first().map(|posting| posting.run))
        };
        runs.iter().map(bucket).collect::<Vec<_>>().into_iter().map(|(run, bucket, first)| {
            let from =
                if first >= Some(run) { 0 } else { bucket.partition_point(|posting| posting.run < run) };
            bucket[from..].iter().take_while(move |posting| posting.run == run)
        })
    }

    /// The copies of every body.
    pub fn all_copies(&self) -> Vec<Near> {
        (0..self.bodies.count())
            .into_par_iter()
            .map_init(|| self.met(), |met, body| self.copies(body, met))
            .collect()
    }

    fn copies(&self, body: usize, met: &mut Met) -> Near {
        let (mut candidates, mut is_partial) = self.candidates(body, met);
        candidates.sort_unstable_by(|a, b| b.score.total_cmp(&a.score).then(a.item.cmp(&b.item)));
        let mut hits = Vec::new();
        // The lowest score among the first hits: no candidate whose ceiling is under it can displace one.
        let mut floor = 1.0f64;
        for (verified, candidate) in candidates.iter().enumerate() {
            if hits.len() > MOST_PAIRS && (candidate.score <= floor || verified >= MOST_VERIFIED_ONCE_FULL) {
                is_partial = true;
                break;
            }
            if let Some(score) = self.bodies.similarity_from(body, candidate.item, self.threshold) {
                floor = if hits.len() < MOST_PAIRS { floor.min(score) } else { floor };
                hits.push(Hit { item: candidate.item, score });
            }
        }
        Near::best_of(hits, is_partial)
    }

    /// The bodies that may be copies, scored by their ceiling, and whether the search was cut short.
    fn candidates(&self, body: usize, met: &mut Met) -> (Vec<Hit>, bool) {
        met.begin(body);
        let runs = self.bodies.runs(body);
        let (mut candidates, mut steps, mut tried) = (Vec::new(), 0, 0);
        for (position, list) in self.lists(prefix(runs, self.threshold)).enumerate() {
            let own_reach = reach(runs.len(), position, self.threshold) as usize;
            for posting in list.take_while(|posting| posting.reach.0 as usize >= runs.len()) {
                let item = posting.body as usize;
                steps += 1;
                if tried >= MOST_CANDIDATES || steps > MOST_STEPS + runs.len() {
                    return (candidates, true);
                }
                if self.bodies.runs(item).len() <= own_reach && met.is_new(item) {
                    tried += 1;
                    let score = self.bodies.ceiling(body, item);
                    if score + SLACK >= self.threshold {
                        candidates.push(Hit { item, score });
                    }
                }
            }
        }
        (candidates, false)
    }

    /// Some of the bodies that `holder` holds [`HELD_SHARE`] of, among those that are `wanted`.
    /// The bounds grow with the holder, so that padding cannot use them up.
    pub fn held_by(
        &self,
        holder: usize,
        met: &mut Met,
        wanted: impl Fn(usize) -> bool,
    ) -> Vec<(usize, Likeness)> {
        met.begin(holder);
        let runs = self.bodies.runs(holder);
        let postings = self.lists(runs).flatten().take(MOST_STEPS / 4 + 16 * runs.len());
        let candidates =
            postings.map(|posting| posting.body as usize).filter(|body| met.is_new(*body) && wanted(*body));
        let verify = |body| Some((body, self.bodies.held_from(body, holder, HELD_SHARE)?));
        candidates.take(MOST_HELD_TRIES + runs.len() / 2).filter_map(verify).take(MOST_HELD).collect()
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};

    use super::*;
    use crate::index::{Shingles, run_hashes};

    /// Families of texts, each cut, edited or padded a little from the one before.
    fn texts(seed: u64) -> Vec<String> {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut words: Vec<u32> = Vec::new();
        let next = |at: u32| {
            if at.is_multiple_of(10) {
                words = (0..random.random_range(3..150)).map(|_| random.random_range(0..40)).collect();
            }
            let place = random.random_range(0..words.len());
            match random.random_range(0..3) {
                0 => words[place] = 40 + at,
                1 => words.truncate(1 + place.max(words.len() * 9 / 10)),
                _ => words.extend((0..place / 3).map(|_| random.random_range(0..40))),
            }
            words.iter().map(|word| format!("w{word} ")).collect()
        };
        (0..80).map(next).collect()
    }

    #[test]
    fn the_filter_finds_just_what_comparing_all_pairs_does() {
        let mut pairs = 0;
        for (seed, threshold) in (0..).zip([0.05, 0.5, 0.8, 0.9, 0.95, 1.0]) {
            let texts = texts(seed);
            let (bodies, body_of) = Bodies::collapse(texts.iter().map(|text| run_hashes(text)).collect());
            let mut exact = vec![Shingles::default(); bodies.count()];
            texts.iter().zip(body_of).for_each(|(text, body)| exact[body] = Shingles::of(text));
            let prefixes = Prefixes::new(&bodies, threshold);
            for (body, near) in prefixes.all_copies().into_iter().enumerate() {
                let others = (0..exact.len()).filter(|other| *other != body);
                let likenesses: Vec<_> =
                    others.map(|other| (other, exact[other].compare(&exact[body]))).collect();
                let hits = likenesses
                    .iter()
                    .map(|(item, likeness)| Hit { item: *item, score: likeness.similarity() });
                assert_eq!(near, Near::best_of(hits.filter(|hit| hit.score >= threshold).collect(), false));
                pairs += near.hits.len();

                let mut held = prefixes.held_by(body, &mut prefixes.met(), |_| true);
                held.sort_by_key(|(other, _)| *other);
                let expected =
                    likenesses.into_iter().filter(|(_, likeness)| likeness.first_in_second() >= HELD_SHARE);
                assert_eq!(held, expected.collect::<Vec<_>>());
            }
        }
        assert!(pairs > 1000, "{pairs}");
    }

    #[test]
    fn a_template_that_stays_under_the_threshold_gives_no_candidates() {
        let template: String = (0..100).map(|word| format!("t{word} ")).collect();
        let texts = (0..500).map(|at| run_hashes(&format!("{template} a{at} b c d{at} e f g{at} h")));
        let (bodies, _) = Bodies::collapse(texts.collect());
        assert!(bodies.compare(0, 1).similarity() > 0.85);
        let prefixes = Prefixes::new(&bodies, 0.9);
        assert_eq!(prefixes.candidates(7, &mut prefixes.met()), (Vec::new(), false));
    }
}
