//! Finds the skills that copy another and add harm to it.

use std::cmp::Reverse;

use foldhash::HashMap;
use rayon::prelude::*;

use super::groups::{Groups, members};
use super::links::Links;
use super::lookalike::lookalike_pairs;
use super::signs::Signs;
use super::subject::Subject;
use crate::index::{Corpus, HELD_SHARE, Hit, Likeness, held_by, name_of, number_distinct, preference};
use crate::model::Observer;

/// Of the variants that share one body or one name, the most trusted stand for the rest.
const MOST_ORIGINALS: usize = 8;
/// A shorter body is a stock phrase: holding it is no sign of copying.
const FEWEST_RUNS_HELD: usize = 8;

/// Whether the second body of `likeness` counts as a copy of the first, padded or not.
pub fn copies(likeness: Likeness, threshold: f64) -> bool {
    likeness.similarity() >= threshold
        || (likeness.first >= FEWEST_RUNS_HELD && likeness.first_in_second() >= HELD_SHARE)
}

#[derive(Clone, Copy)]
pub struct Original {
    pub variant: usize,
    /// The original comes first.
    pub likeness: Likeness,
}

/// The untampered variant that a chain of originals ends at.
pub fn root(originals: &[Option<Original>], variant: usize) -> usize {
    let chain = std::iter::successors(Some(variant), |at| originals[*at].map(|original| original.variant));
    chain.last().unwrap_or(variant)
}

pub struct Hunt<'a> {
    groups: &'a Groups<'a>,
    threshold: f64,
    subjects: Vec<Subject<'a>>,
    /// The variants, the likeliest original first, and each one's place in that order.
    by_trust: Vec<usize>,
    distrust: Vec<usize>,
}

impl<'a> Hunt<'a> {
    pub fn new(corpus: &'a Corpus, signs: &'a Signs, groups: &'a Groups, threshold: f64) -> Self {
        let variants = 0..groups.skills_of_variant.len();
        let subjects: Vec<_> =
            variants.clone().map(|at| signs.subject(corpus, groups.first_of_variant(at))).collect();
        let mut by_trust: Vec<usize> = variants.collect();
        by_trust.par_sort_by_cached_key(|&at| {
            let size = groups.bodies.size(groups.body_of_variant[at]);
            (
                subjects[at].risk(),
                Reverse(groups.skills_of_variant[at].len()),
                size,
                preference(subjects[at].row),
            )
        });
        let mut distrust = vec![0; by_trust.len()];
        by_trust.iter().enumerate().for_each(|(place, variant)| distrust[*variant] = place);
        Self { groups, threshold, subjects, by_trust, distrust }
    }

    pub fn subject(&self, variant: usize) -> Subject<'a> {
        self.subjects[variant]
    }

    /// The original of each variant that is a tampered copy.
    pub fn originals(&self, links: &Links, observer: &dyn Observer) -> Vec<Option<Original>> {
        let trusted_of_body = self.most_trusted(self.groups.variants_of_body.clone());
        let lacks_harm_of =
            |variant: usize, other: usize| self.subjects[variant].may_add_harm_to(self.subjects[other]);
        let is_wanted = |variant: usize, body: usize| {
            trusted_of_body[body].iter().any(|other| lacks_harm_of(variant, *other))
        };
        let suspects: Vec<usize> =
            (0..self.subjects.len()).filter(|variant| self.subjects[*variant].is_suspect()).collect();
        let holders: Vec<usize> =
            suspects.iter().map(|variant| self.groups.body_of_variant[*variant]).collect();
        let held =
            held_by(&self.groups.bodies, &holders, |place, body| is_wanted(suspects[place], body), observer);
        let namesakes = self.namesakes();
        let claims_of = |variant: usize| {
            let mut candidates = namesakes.get(&variant).cloned().unwrap_or_default();
            if let Ok(place) = suspects.binary_search(&variant) {
                let mut copied = links.of(holders[place]).to_vec();
                copied.sort_unstable_by(Hit::rank);
                let copied = copied.iter().map(|hit| hit.item).filter(|body| is_wanted(variant, *body));
                let bodies = held[place]
                    .iter()
                    .copied()
                    .chain(copied.take(2 * MOST_ORIGINALS))
                    .chain([holders[place]]);
                let others = bodies.flat_map(|body| &trusted_of_body[body]);
                candidates.extend(others.filter(|other| lacks_harm_of(variant, **other)));
            }
            candidates.sort_unstable();
            candidates.dedup();
            candidates.into_iter().filter_map(|original| self.claim(variant, original)).collect()
        };
        let claims: Vec<Vec<Original>> = (0..self.subjects.len()).into_par_iter().map(claims_of).collect();
        self.settle(&claims)
    }

    /// `original`, if `variant` is a tampered copy of it. When each is of the other, the more
    /// trusted one is the original.
    fn claim(&self, variant: usize, original: usize) -> Option<Original> {
        let body = |variant: usize| self.groups.body_of_variant[variant];
        let likeness = self.groups.bodies.compare(body(original), body(variant));
        let holds = |copy: usize, of: usize, likeness| {
            copies(likeness, self.threshold) && self.subjects[copy].tampers_with(self.subjects[of])
        };
        let is_outranked = || {
            self.distrust[variant] < self.distrust[original] && holds(original, variant, likeness.swapped())
        };
        (holds(variant, original, likeness) && !is_outranked())
            .then_some(Original { variant: original, likeness })
    }

    /// Picks one original for each variant: a clean one if it can, the closest, and never so that
    /// the chain of originals comes round.
    fn settle(&self, claims: &[Vec<Original>]) -> Vec<Option<Original>> {
        let mut originals = vec![None; claims.len()];
        for &variant in self.by_trust.iter().rev() {
            let merit = |claim: &&Original| {
                let closeness = claim.likeness.similarity().to_bits();
                (claims[claim.variant].is_empty(), closeness, Reverse(self.distrust[claim.variant]))
            };
            let sound = claims[variant].iter().filter(|claim| root(&originals, claim.variant) != variant);
            originals[variant] = sound.max_by_key(merit).copied();
        }
        originals
    }

    fn most_trusted(&self, mut lists: Vec<Vec<usize>>) -> Vec<Vec<usize>> {
        for variants in &mut lists {
            variants.sort_unstable_by_key(|variant| self.distrust[*variant]);
            variants.truncate(MOST_ORIGINALS);
        }
        lists
    }

    /// For each variant, the variants whose name looks like its own.
    fn namesakes(&self) -> HashMap<usize, Vec<usize>> {
        let (name_numbers, firsts) =
            number_distinct(self.subjects.iter().map(|subject| name_of(subject.row)));
        let names: Vec<&str> = firsts.iter().map(|first| name_of(self.subjects[*first].row)).collect();
        let bearers = members(name_numbers.into_iter().map(Some), names.len());
        let trusted = self.most_trusted(bearers.clone());
        let mut namesakes: HashMap<usize, Vec<usize>> = HashMap::default();
        for (name, other) in lookalike_pairs(&names).into_iter().flat_map(|(a, b)| [(a, b), (b, a)]) {
            bearers[name]
                .iter()
                .for_each(|variant| namesakes.entry(*variant).or_default().extend(&trusted[other]));
        }
        namesakes
    }
}
