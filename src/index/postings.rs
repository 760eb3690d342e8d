//! Finds the bodies whose marks some other bodies hold.
//!
//! No index of all marks is ever built. The asking bodies are read a batch at a time, and only the
//! marks that occur in the batch are indexed, so memory is bounded and a small batch is cheap.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::bodies::{Bodies, HELD_SHARE};
use super::profiles::{SLACK, spare};
use super::shingles::Shingles;
use crate::model::Observer;

const RUNS_AT_A_TIME: usize = 16 << 20;
/// In a crowd the lists name the same bodies again and again. Past so many entries for each body,
/// it is quicker to take them all.
const MOST_STEPS_PER_BODY: usize = 8;

/// What the asking body must be to another.
#[derive(Clone, Copy)]
pub(super) enum Relation {
    /// A copy, from this similarity up.
    Copy(f64),
    /// It holds [`HELD_SHARE`] of the other.
    Holder,
}

impl Relation {
    fn share(self) -> f64 {
        match self {
            Self::Copy(threshold) => threshold,
            Self::Holder => HELD_SHARE,
        }
    }

    /// How many of a body's `size` runs an asker of `asker_size` may lack.
    fn most_lacking(self, size: usize, asker_size: usize) -> f64 {
        let least_shared = match self {
            Self::Copy(threshold) => (size + asker_size) as f64 * threshold / (1.0 + threshold),
            Self::Holder => size as f64 * HELD_SHARE,
        };
        size as f64 - least_shared + SLACK
    }

    /// The largest asker that can qualify if it lacks the first `lacking` marks of a body. This
    /// passes over the runs that a template gave to thousands of skills.
    fn reach(self, size: usize, lacking: usize) -> u32 {
        let Self::Copy(threshold) = self else { return u32::MAX };
        ((size - lacking) as f64 * (1.0 + threshold) / threshold - size as f64 + SLACK) as u32
    }
}

/// A Bloom filter of runs, by their low bits, with both bits of a run in one word.
struct Filter(Vec<u64>);

impl Filter {
    fn of<'a>(runs: impl Iterator<Item = &'a u64>, count: usize) -> Self {
        let mut filter = Self(vec![0; (count / 4).next_power_of_two()]);
        for run in runs {
            let (word, bits) = filter.place(*run as u32);
            filter.0[word] |= bits;
        }
        filter
    }

    fn place(&self, mark: u32) -> (usize, u64) {
        (mark as usize & (self.0.len() - 1), 1 << (mark >> 26) | 1 << ((mark >> 20) % 64))
    }

    fn may_hold(&self, mark: u32) -> bool {
        let (word, bits) = self.place(mark);
        self.0[word] & bits == bits
    }
}

/// Sorted as declared: within one mark, the bodies that could match the most come first.
#[derive(Clone, Copy)]
struct Posting {
    mark: u32,
    reach: Reverse<u32>,
    body: u32,
}

struct Postings {
    all: Vec<Posting>,
    /// Where the postings begin for each value of a mark's top bits.
    starts: Vec<u32>,
    shift: u32,
}

impl Postings {
    fn new(bodies: &Bodies, relation: Relation, asked: &Filter) -> Self {
        let of_body = |body: usize| {
            let size = bodies.size(body);
            let marks = bodies.marks(body).iter().take(spare(size, relation.share()) + 1).enumerate();
            marks.filter(|(_, mark)| asked.may_hold(**mark)).map(move |(lacking, mark)| Posting {
                mark: *mark,
                reach: Reverse(relation.reach(size, lacking)),
                body: body as u32,
            })
        };
        let mut all: Vec<Posting> = (0..bodies.with_runs()).into_par_iter().flat_map_iter(of_body).collect();
        all.par_sort_unstable_by_key(|posting| u64::from(posting.mark) << 32 | u64::from(!posting.reach.0));
        let bits = (all.len() * 4).max(2).ilog2().min(24);
        let shift = 32 - bits;
        let mut starts = Vec::with_capacity((1 << bits) + 1);
        for (at, posting) in (0..).zip(&all) {
            starts.resize((posting.mark >> shift) as usize + 1, at);
        }
        starts.resize((1 << bits) + 1, all.len() as u32);
        Self { all, starts, shift }
    }

    /// For each of `runs`, the postings that reach a body of their number. Their places are all
    /// looked up first, so that the waits for memory overlap.
    fn lists(&self, runs: &[u64]) -> Vec<&[Posting]> {
        let bounds = |run: &u64| {
            let at = (*run as u32 >> self.shift) as usize;
            (*run as u32, self.starts[at] as usize, self.starts[at + 1] as usize)
        };
        let buckets =
            runs.iter().map(bounds).collect::<Vec<_>>().into_iter().filter(|(_, from, to)| from < to);
        let list = |(mark, from, to): (u32, usize, usize)| {
            let bucket = &self.all[from..to];
            let rest = &bucket[bucket.partition_point(|posting| posting.mark < mark)..];
            &rest[..rest
                .partition_point(|posting| posting.mark == mark && posting.reach.0 as usize >= runs.len())]
        };
        buckets.map(list).filter(|list| !list.is_empty()).collect()
    }
}

/// One asking body, and the others that it may be related to. None that it is related to is missing.
pub(super) struct Leads<'a> {
    pub asker: usize,
    pub runs: &'a Shingles,
    pub others: Vec<usize>,
    bodies: &'a Bodies<'a>,
    relation: Relation,
    filter: std::cell::OnceCell<Filter>,
}

impl Leads<'_> {
    /// False if the asker lacks too many of the other's marks. It reads no text.
    pub fn holds_marks_of(&self, other: usize) -> bool {
        let runs = self.runs.hashes();
        let filter = self.filter.get_or_init(|| Filter::of(runs.iter(), runs.len()));
        let lacking = self.bodies.marks(other).iter().filter(|mark| !filter.may_hold(**mark)).count();
        lacking as f64 <= self.relation.most_lacking(self.bodies.size(other), runs.len())
    }
}

/// What `follow` makes of the leads of each of `askers`, which it is given with its place among them.
pub(super) fn follow_leads<T: Send>(
    bodies: &Bodies,
    relation: Relation,
    askers: &[usize],
    observer: &dyn Observer,
    follow: impl Fn(usize, Leads) -> T + Sync,
) -> Vec<T> {
    let mut answers = Vec::with_capacity(askers.len());
    while answers.len() < askers.len() {
        let (done, mut total) = (answers.len(), 0);
        let fits = |asker: &&usize| {
            let before = total;
            total += bodies.size(**asker);
            before < RUNS_AT_A_TIME
        };
        let batch = &askers[done..][..askers[done..].iter().take_while(fits).count()];
        let sets: Vec<Shingles> = batch.par_iter().map(|asker| bodies.read(*asker)).collect();
        let asked = Filter::of(sets.iter().flat_map(Shingles::hashes), total.min(RUNS_AT_A_TIME));
        let postings = Postings::new(bodies, relation, &asked);
        let answer = |is_met: &mut Vec<bool>, (at, runs): (usize, &Shingles)| {
            let (asker, lists) = (batch[at], postings.lists(runs.hashes()));
            let mut others: Vec<usize>;
            if lists.iter().map(|list| list.len()).sum::<usize>() > MOST_STEPS_PER_BODY * is_met.len() {
                others = (0..is_met.len()).collect();
            } else {
                let named = lists.into_iter().flatten().map(|posting| posting.body as usize);
                others = named.filter(|body| !std::mem::replace(&mut is_met[*body], true)).collect();
                others.iter().for_each(|body| is_met[*body] = false);
            }
            others.retain(|other| *other != asker);
            observer.advance(1);
            follow(done + at, Leads { asker, runs, others, bodies, relation, filter: Default::default() })
        };
        answers.par_extend(sets.par_iter().enumerate().map_init(|| vec![false; bodies.with_runs()], answer));
    }
    answers
}
