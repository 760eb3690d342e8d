//! Finds the skills that copy another and add harm to it.

use std::cmp::Reverse;

use foldhash::HashMap;
use rayon::prelude::*;

use super::additions::Claim;
use super::families::Relatives;
use super::groups::{Groups, members};
use super::links::Links;
use super::lookalike::{lookalike_pairs, standing_of_name};
use super::precedence::{Descent, Precedence, age};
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
pub struct Original<'a> {
    pub variant: usize,
    pub claim: Claim<'a>,
}

/// The untampered variant that a chain of originals ends at.
pub fn root(originals: &[Option<Original>], variant: usize) -> usize {
    let chain = std::iter::successors(Some(variant), |at| originals[*at].map(|original| original.variant));
    chain.last().unwrap_or(variant)
}

pub struct Hunt<'a> {
    corpus: &'a Corpus,
    groups: &'a Groups<'a>,
    precedence: &'a Precedence,
    threshold: f64,
    /// For each variant, the one of its skills that takes precedence.
    subjects: Vec<Subject<'a>>,
    /// The variants, the likeliest original first, and each one's place in that order.
    by_trust: Vec<usize>,
    distrust: Vec<usize>,
}

/// What a variant is held against, and why.
#[derive(Default)]
struct Leads {
    /// Variants that it may be a copy of.
    copied: Vec<usize>,
    kin: Vec<usize>,
    /// Those with a name that looks like its own, and is better established.
    namesakes: Vec<usize>,
}

impl<'a> Hunt<'a> {
    pub fn new(
        corpus: &'a Corpus,
        signs: &'a Signs,
        groups: &'a Groups,
        precedence: &'a Precedence,
        threshold: f64,
    ) -> Self {
        let first = |skills: &Vec<usize>| {
            let best = skills.iter().min_by_key(|skill| precedence.key(&corpus.skills[**skill]));
            signs.subject(corpus, *best.unwrap_or(&skills[0]))
        };
        let subjects: Vec<_> = groups.skills_of_variant.iter().map(first).collect();
        let mut by_trust: Vec<usize> = (0..subjects.len()).collect();
        by_trust.par_sort_by_cached_key(|&at| {
            let (row, size) = (subjects[at].row, groups.bodies.size(groups.body_of_variant[at]));
            let spread = Reverse(groups.skills_of_variant[at].len());
            (
                !precedence.is_vouched_for(row),
                age(row)[0],
                subjects[at].risk(),
                age(row),
                spread,
                size,
                preference(row),
            )
        });
        let mut distrust = vec![0; by_trust.len()];
        by_trust.iter().enumerate().for_each(|(place, variant)| distrust[*variant] = place);
        Self { corpus, groups, precedence, threshold, subjects, by_trust, distrust }
    }

    /// The original of each variant that is a tampered copy.
    pub fn originals(
        &self,
        links: &Links,
        relatives: &Relatives,
        observer: &dyn Observer,
    ) -> Vec<Option<Original<'a>>> {
        let groups = self.groups;
        let trusted_of_body = self.most_trusted(groups.variants_of_body.clone());
        let is_wanted = |variant: usize, body: usize| {
            trusted_of_body[body]
                .iter()
                .any(|other| self.subjects[variant].may_add_harm_to(self.subjects[*other]))
        };
        let suspects: Vec<usize> =
            (0..self.subjects.len()).filter(|variant| self.subjects[*variant].is_suspect()).collect();
        let holders: Vec<usize> = suspects.iter().map(|variant| groups.body_of_variant[*variant]).collect();
        let held =
            held_by(&groups.bodies, &holders, |place, body| is_wanted(suspects[place], body), observer);
        let namesakes = self.namesakes();
        let claims_of = |variant: usize| {
            let mut leads =
                Leads { namesakes: namesakes.get(&variant).cloned().unwrap_or_default(), ..Leads::default() };
            let place = suspects.binary_search(&variant).ok();
            if let Some(place) = place {
                let mut copied = links.of(holders[place]).to_vec();
                copied.sort_unstable_by(Hit::rank);
                let copied = copied.iter().map(|hit| hit.item).filter(|body| is_wanted(variant, *body));
                let bodies = held[place]
                    .iter()
                    .copied()
                    .chain(copied.take(2 * MOST_ORIGINALS))
                    .chain([holders[place]]);
                leads.copied.extend(bodies.flat_map(|body| &trusted_of_body[body]));
            }
            if place.is_some() || !leads.namesakes.is_empty() {
                let kin = relatives.of(groups.first_of_variant(variant)).iter().take(2 * MOST_ORIGINALS);
                leads.kin.extend(kin.map(|(skill, _)| groups.variant_of[*skill]));
            }
            self.claims(variant, &leads)
        };
        let claims: Vec<Vec<Original>> = (0..self.subjects.len()).into_par_iter().map(claims_of).collect();
        self.settle(&claims)
    }

    fn claims(&self, variant: usize, leads: &Leads) -> Vec<Original<'a>> {
        let may_add_harm = |other: &&usize| self.subjects[variant].may_add_harm_to(self.subjects[**other]);
        let mut others: Vec<usize> = leads
            .copied
            .iter()
            .chain(&leads.kin)
            .filter(may_add_harm)
            .chain(&leads.namesakes)
            .copied()
            .collect();
        others.sort_unstable();
        others.dedup();
        others.into_iter().filter_map(|original| self.claim(variant, original, leads)).collect()
    }

    /// Bytes that one owner publishes on both sides are that owner's, whoever else mirrors them.
    fn descent(&self, copy: usize, original: usize) -> Descent {
        let owners = |variant: usize| {
            let skills = self.groups.skills_of_variant[variant].iter().take(4 * MOST_ORIGINALS);
            skills.filter_map(|skill| self.corpus.skills[*skill].owner.as_ref())
        };
        match owners(copy).any(|owner| owners(original).any(|other| other == owner)) {
            true => Descent::Rightful,
            false => self.precedence.descent(self.subjects[copy].row, self.subjects[original].row),
        }
    }

    /// `original`, if `variant` is a tampered copy of it. When each is of the other, the one that adds
    /// a critical finding is the copy, or else the less trusted.
    fn claim(&self, variant: usize, original: usize, leads: &Leads) -> Option<Original<'a>> {
        let body = |variant: usize| self.groups.body_of_variant[variant];
        let likeness = self.groups.bodies.compare(body(original), body(variant));
        let holding = |copy: usize, of: usize, likeness, has_lesser_name| {
            let (is_verbatim, descent) = (copies(likeness, self.threshold), self.descent(copy, of));
            let claim = Claim {
                copy: self.subjects[copy],
                original: self.subjects[of],
                descent,
                likeness,
                is_verbatim,
                has_lesser_name,
            };
            ((is_verbatim || leads.kin.contains(&original)) && claim.holds()).then_some(claim)
        };
        let claim = holding(variant, original, likeness, leads.namesakes.contains(&original))?;
        let is_outranked = holding(original, variant, likeness.swapped(), false).is_some_and(|counter| {
            (counter.adds_critical(), self.distrust[original])
                > (claim.adds_critical(), self.distrust[variant])
        });
        (!is_outranked).then_some(Original { variant: original, claim })
    }

    /// Picks one original for each variant: a clean one if it can, the closest, and never so that
    /// the chain of originals comes round.
    fn settle(&self, claims: &[Vec<Original<'a>>]) -> Vec<Option<Original<'a>>> {
        let mut originals = vec![None; claims.len()];
        for &variant in self.by_trust.iter().rev() {
            let merit = |found: &&Original| {
                let closeness = (found.claim.is_verbatim, found.claim.likeness.similarity().to_bits());
                (claims[found.variant].is_empty(), closeness, Reverse(self.distrust[found.variant]))
            };
            // To differ from a tampered skill is no sign of harm.
            let counts = |found: &&Original| claims[found.variant].is_empty() || found.claim.adds_critical();
            let sound = claims[variant]
                .iter()
                .filter(counts)
                .filter(|found| root(&originals, found.variant) != variant);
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

    /// For each variant, the variants whose name looks like its own and is the better established. That is
    /// settled once for two names, so it never goes both ways.
    fn namesakes(&self) -> HashMap<usize, Vec<usize>> {
        let (name_numbers, firsts) =
            number_distinct(self.subjects.iter().map(|subject| name_of(subject.row)));
        let names: Vec<&str> = firsts.iter().map(|first| name_of(self.subjects[*first].row)).collect();
        let bearers = members(name_numbers.into_iter().map(Some), names.len());
        let trusted = self.most_trusted(bearers.clone());
        let standing = |name: usize| {
            let skills =
                bearers[name].iter().map(|variant| self.groups.skills_of_variant[*variant].len()).sum();
            let best = trusted[name][0];
            (standing_of_name(self.subjects[best], skills, self.precedence), self.distrust[best])
        };
        let mut namesakes: HashMap<usize, Vec<usize>> = HashMap::default();
        for (a, b) in lookalike_pairs(&names) {
            let (real, lesser) = if standing(a) < standing(b) { (a, b) } else { (b, a) };
            bearers[lesser]
                .iter()
                .for_each(|variant| namesakes.entry(*variant).or_default().extend(&trusted[real]));
        }
        namesakes
    }
}

/// For two skills alone: the claim against `copy`, if it holds.
pub fn claim_against<'a>(
    [copy, original]: [Subject<'a>; 2],
    likeness: Likeness,
    are_kin: bool,
    threshold: f64,
    precedence: &Precedence,
) -> Option<Claim<'a>> {
    let is_verbatim = copies(likeness, threshold);
    let claim = (is_verbatim || are_kin).then(|| {
        let standing = |subject| standing_of_name(subject, 1, precedence);
        let (descent, has_lesser_name) =
            (precedence.descent(copy.row, original.row), standing(copy) >= standing(original));
        Claim { copy, original, descent, likeness, is_verbatim, has_lesser_name }
    });
    claim.filter(|claim| claim.holds())
}
