//! Turns links into the rows of `clusters`.

use foldhash::HashSet;
use rayon::prelude::*;

use super::Thresholds;
use super::families::{Relatives, Tie};
use super::groups::Groups;
use super::links::Links;
use super::precedence::Precedence;
use super::signs::Signs;
use super::tampering::Original;
use crate::checks::shares_a_license;
use crate::index::{Corpus, Hit, Meaning};
use crate::model::{CanonicalReason, ClusterLevel, ClusterRow, DuplicateKind, TamperedCopy};

/// For each skill, its cluster's canonical skill and its similarity to it.
type Placement = Vec<Option<Hit>>;

pub struct Clusters<'a> {
    corpus: &'a Corpus,
    groups: &'a Groups<'a>,
    precedence: &'a Precedence,
    signs: &'a Signs,
    thresholds: Thresholds,
    /// Every skill, the one to keep first, and each one's place in that order.
    ranked: Vec<usize>,
    rank: Vec<usize>,
    /// For a tampered skill, a skill of the variant that it copies, and whether word for word.
    copied: Vec<Option<(usize, bool)>>,
    copy_of: Placement,
}

impl<'a> Clusters<'a> {
    /// As they are while no skill is known to be tampered.
    pub fn of_copies(
        corpus: &'a Corpus,
        groups: &'a Groups,
        precedence: &'a Precedence,
        signs: &'a Signs,
        links: &Links,
        thresholds: Thresholds,
    ) -> Self {
        let count = corpus.skills.len();
        let mut ranked: Vec<usize> = (0..count).collect();
        ranked.par_sort_by_cached_key(|at| precedence.key(&corpus.skills[*at]));
        let (rank, copied, copy_of) = (vec![0; count], vec![None; count], Vec::new());
        let mut clusters =
            Self { corpus, groups, precedence, signs, thresholds, ranked, rank, copied, copy_of };
        clusters.place_copies(links);
        clusters
    }

    /// Each skill's canonical skill among its copies.
    pub fn canonicals(&self) -> Vec<usize> {
        (0..).zip(&self.copy_of).map(|(skill, hit)| hit.map_or(skill, |hit| hit.item)).collect()
    }

    /// Puts the tampered skills last, and each that is a copy with its original.
    pub fn demote(&mut self, originals: &[Option<Original>], links: &Links) {
        let copied = |variant: &usize| {
            originals[*variant]
                .map(|original| (self.groups.first_of_variant(original.variant), original.claim.is_verbatim))
        };
        self.copied = self.groups.variant_of.iter().map(copied).collect();
        self.ranked.sort_by_key(|skill| self.copied[*skill].is_some());
        self.place_copies(links);
    }

    /// The skill that a chain of tampered ones ends at, as far as `follows` lets it go.
    fn source_of(&self, skill: usize, follows: impl Fn(bool) -> bool) -> usize {
        let next = |at: &usize| {
            self.copied[*at].filter(|(_, is_verbatim)| follows(*is_verbatim)).map(|(skill, _)| skill)
        };
        std::iter::successors(Some(skill), next).last().unwrap_or(skill)
    }

    fn place_copies(&mut self, links: &Links) {
        self.ranked.iter().enumerate().for_each(|(place, skill)| self.rank[*skill] = place);
        let (groups, source) = (self.groups, |skill| self.source_of(skill, |is_verbatim| is_verbatim));
        let own = self.ranked.iter().filter(|skill| source(**skill) == **skill);
        let score = |a, b| groups.bodies.similarity_from(a, b, self.thresholds.copy);
        let mut copy_of =
            place(own.map(|skill| (*skill, groups.body_of(*skill))).collect(), self.rank.len(), links, score);
        for skill in (0..copy_of.len()).filter(|skill| source(*skill) != *skill) {
            copy_of[skill] = copy_of[source(skill)]
                .map(|hit| Hit { item: hit.item, score: groups.similarity(hit.item, skill) });
        }
        self.copy_of = copy_of;
    }

    fn is_canonical(&self, skill: usize) -> bool {
        self.copy_of[skill].is_some_and(|hit| hit.item == skill)
    }

    pub fn copy_rows(&self) -> Vec<ClusterRow> {
        self.rows(ClusterLevel::Copy, self.thresholds.copy, &self.copy_of, |_, _| {})
    }

    /// A family is two or more whole clusters of copies.
    pub fn family_rows(&self, relatives: &Relatives) -> Vec<ClusterRow> {
        let canonicals = self.canonicals();
        let ties = relatives.gather(self.ranked.iter().copied().filter(|skill| self.is_canonical(*skill)));
        // A tampered skill is in the family of its original, whatever else it is like.
        let head_of = |skill: usize| canonicals[self.source_of(canonicals[skill], |_| true)];
        let leader_of = |skill: usize| ties[head_of(skill)].map(|tie| head_of(tie.leader));
        let link_of = |skill: usize| {
            let closest = || {
                relatives.of(skill).iter().find(|(other, _)| leader_of(*other) == leader_of(skill)).copied()
            };
            ties[canonicals[skill]].and_then(|Tie { through, .. }| through).or_else(closest)
        };
        let hit = |skill: usize| {
            let leader = leader_of(skill)?;
            let kinship =
                link_of(skill).filter(|_| canonicals[skill] != leader).map(|(_, kinship)| kinship.score);
            let as_copy = self.copy_of[skill].filter(|hit| hit.item == leader).map(|hit| hit.score);
            Some(Hit {
                item: leader,
                score: as_copy.or(kinship).unwrap_or_else(|| self.groups.similarity(leader, skill)),
            })
        };
        let mut placement: Placement = (0..canonicals.len()).map(hit).collect();
        let is_derived = |(hit, canonical): (&Option<Hit>, &usize)| {
            hit.map(|hit| hit.item).filter(|leader| leader != canonical)
        };
        let leaders: HashSet<usize> = placement.iter().zip(&canonicals).filter_map(is_derived).collect();
        placement.iter_mut().for_each(|hit| _ = hit.take_if(|hit| !leaders.contains(&hit.item)));
        leaders.into_iter().for_each(|item| placement[item] = Some(Hit { item, score: 1.0 }));
        self.rows(ClusterLevel::Family, self.thresholds.copy, &placement, |[skill, leader], row| {
            if canonicals[skill] == leader {
                return;
            }
            row.kind = Some(DuplicateKind::Derived);
            if let Some((through, kinship)) = link_of(skill) {
                row.evidence = kinship.evidence();
                let id = &self.corpus.skills[through].skill_id;
                row.evidence.extend((canonicals[through] != leader).then(|| format!("through {id}")));
            }
        })
    }

    /// Groups the skills that are left once each copy cluster is down to its canonical skill.
    pub fn overlap_rows(&self, meaning: &Meaning, links: &Links) -> Vec<ClusterRow> {
        let left = self.ranked.iter().filter(|skill| self.is_canonical(**skill));
        let left = left.filter_map(|skill| Some((*skill, meaning.text_of[*skill].ok()?))).collect();
        let score =
            |a, b| Some(meaning.vectors.cosine(a, b)).filter(|cosine| *cosine >= self.thresholds.overlap);
        let mut placement = place(left, self.copy_of.len(), links, score);
        // The cap on pairs can leave two copies in different copy clusters.
        for (skill, hit) in placement.iter_mut().enumerate() {
            hit.take_if(|hit| {
                hit.item != skill && self.groups.are_copies(hit.item, skill, self.thresholds.copy)
            });
        }
        self.rows(ClusterLevel::Overlap, self.thresholds.overlap, &placement, |_, row| {
            row.kind = Some(DuplicateKind::Overlap);
        })
    }

    /// What puts the canonical skill before the best of the others.
    fn reason(&self, canonical: usize, others: impl Iterator<Item = usize>) -> CanonicalReason {
        let best = others.min_by_key(|skill| self.rank[*skill]).unwrap_or(canonical);
        let (kept, other) = (&self.corpus.skills[canonical], &self.corpus.skills[best]);
        match self.precedence.reason(kept, other) {
            _ if self.precedence.key(other) < self.precedence.key(kept) => CanonicalReason::Untampered,
            CanonicalReason::Nothing if self.copied[best].is_some() => CanonicalReason::Untampered,
            reason => reason,
        }
    }

    fn drops_license(&self, skill: usize, original: usize) -> bool {
        match [original, skill].map(|at| &self.corpus.skills[at].license) {
            [Some(was), Some(is)] => !shares_a_license(was, is),
            [Some(_), None] => true,
            [None, _] => self.signs.has_own_terms(original) && !self.signs.has_own_terms(skill),
        }
    }

    /// Sorted by canonical skill, which comes first in its cluster. A skill alone has no row. Each other
    /// member's row is that of a copy, and is given to `amend` with its skill and the canonical one.
    fn rows(
        &self,
        level: ClusterLevel,
        threshold: f64,
        placement: &Placement,
        amend: impl Fn([usize; 2], &mut ClusterRow),
    ) -> Vec<ClusterRow> {
        let mut placed: Vec<(usize, Hit)> =
            (0..).zip(placement).filter_map(|(skill, hit)| Some((skill, (*hit)?))).collect();
        placed.sort_unstable_by_key(|(skill, hit)| (hit.item, *skill != hit.item, *skill));
        let mut rows = Vec::new();
        for cluster in placed.chunk_by(|a, b| a.1.item == b.1.item).filter(|cluster| cluster.len() > 1) {
            let canonical = cluster[0].1.item;
            let reason = self.reason(canonical, cluster[1..].iter().map(|(skill, _)| *skill));
            for &(skill, hit) in cluster {
                let is_identical = self.groups.are_identical(skill, canonical);
                let kind = if is_identical { DuplicateKind::Identical } else { DuplicateKind::Copy };
                let mut row = ClusterRow {
                    level,
                    cluster_id: format!("{level}:{}", self.corpus.skills[canonical].skill_id),
                    skill_id: self.corpus.skills[skill].skill_id.clone(),
                    canonical: skill == canonical,
                    kind: (skill != canonical).then_some(kind),
                    similarity: Some(hit.score),
                    tampered: false,
                    threshold,
                    original: None,
                    reasons: Vec::new(),
                    added_severity: None,
                    canonical_reason: Some(reason),
                    license_dropped: (level != ClusterLevel::Overlap)
                        .then(|| self.drops_license(skill, canonical)),
                    evidence: Vec::new(),
                };
                if !row.canonical {
                    amend([skill, canonical], &mut row);
                }
                rows.push(row);
            }
        }
        rows
    }
}

/// `tampered` is sorted by skill id.
pub fn mark_tampered(rows: &mut [ClusterRow], tampered: &[TamperedCopy]) {
    for row in rows {
        if let Ok(at) = tampered.binary_search_by(|copy| copy.skill_id.cmp(&row.skill_id)) {
            let TamperedCopy { original, reasons, added_severity, .. } = &tampered[at];
            (row.tampered, row.original) = (true, Some(original.clone()));
            (row.reasons, row.added_severity) = (reasons.clone(), *added_severity);
        }
    }
}

/// `ranked` holds (skill, the item of `links` that it belongs to), the skill to keep first.
fn place(
    ranked: Vec<(usize, usize)>,
    skills: usize,
    links: &Links,
    score: impl Fn(usize, usize) -> Option<f64> + Sync,
) -> Placement {
    let mut best_skill = foldhash::HashMap::default();
    let is_best = |(skill, item): &&(usize, usize)| *best_skill.entry(*item).or_insert(*skill) == *skill;
    let order: Vec<usize> = ranked.iter().filter(is_best).map(|(_, item)| *item).collect();
    let leaders = links.gather(&order, score);
    let mut placement = vec![None; skills];
    for (skill, item) in ranked {
        placement[skill] = leaders[item].map(|hit| Hit { item: best_skill[&hit.item], ..hit });
    }
    placement
}
