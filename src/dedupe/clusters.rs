//! Turns links into the rows of `clusters`.

use rayon::prelude::*;

use super::Thresholds;
use super::groups::Groups;
use super::links::Links;
use super::tampering::{Original, root};
use crate::index::{Corpus, Hit, Meaning, preference};
use crate::model::{ClusterLevel, ClusterRow, DuplicateKind, TamperedCopy};

/// For each skill, its cluster's canonical skill and its similarity to it.
type Placement = Vec<Option<Hit>>;

pub struct Clusters<'a> {
    corpus: &'a Corpus,
    groups: &'a Groups<'a>,
    thresholds: Thresholds,
    /// Every skill, the one to keep first.
    by_preference: Vec<usize>,
    copy_of: Placement,
}

impl<'a> Clusters<'a> {
    pub fn of_copies(
        corpus: &'a Corpus,
        groups: &'a Groups,
        links: &Links,
        originals: &[Option<Original>],
        thresholds: Thresholds,
    ) -> Self {
        let mut by_preference: Vec<usize> = (0..corpus.skills.len()).collect();
        by_preference.par_sort_by_cached_key(|at| preference(&corpus.skills[*at]));
        let is_tampered = |skill: &usize| originals[groups.variant_of[*skill]].is_some();
        let clean = by_preference
            .iter()
            .filter(|skill| !is_tampered(skill))
            .map(|skill| (*skill, groups.body_of(*skill)));
        let score = |a, b| groups.bodies.similarity_from(a, b, thresholds.copy);
        let mut copy_of = place(clean.collect(), corpus.skills.len(), links, score);
        for skill in (0..copy_of.len()).filter(is_tampered) {
            let original = groups.first_of_variant(root(originals, groups.variant_of[skill]));
            copy_of[skill] = copy_of[original]
                .map(|hit| Hit { item: hit.item, score: groups.similarity(hit.item, skill) });
        }
        Self { corpus, groups, thresholds, by_preference, copy_of }
    }

    /// `tampered` is sorted by skill id.
    pub fn copy_rows(&self, tampered: &[TamperedCopy]) -> Vec<ClusterRow> {
        let mut rows = self.rows(ClusterLevel::Copy, self.thresholds.copy, &self.copy_of);
        for row in &mut rows {
            if let Ok(at) = tampered.binary_search_by(|copy| copy.skill_id.cmp(&row.skill_id)) {
                row.tampered = true;
                row.original = Some(tampered[at].original.clone());
                row.reasons.clone_from(&tampered[at].reasons);
            }
        }
        rows
    }

    /// Groups the skills that are left once each copy cluster is down to its canonical skill.
    pub fn overlap_rows(&self, meaning: &Meaning, links: &Links) -> Vec<ClusterRow> {
        let is_left = |skill: &&usize| self.copy_of[**skill].is_some_and(|hit| hit.item == **skill);
        let left = self.by_preference.iter().filter(is_left);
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
        self.rows(ClusterLevel::Overlap, self.thresholds.overlap, &placement)
    }

    /// Sorted by canonical skill, which comes first in its cluster. A skill alone has no row.
    fn rows(&self, level: ClusterLevel, threshold: f64, placement: &Placement) -> Vec<ClusterRow> {
        let mut placed: Vec<(usize, Hit)> =
            (0..).zip(placement).filter_map(|(skill, hit)| Some((skill, (*hit)?))).collect();
        placed.sort_unstable_by_key(|(skill, hit)| (hit.item, *skill != hit.item, *skill));
        let row = |&(skill, hit): &(usize, Hit)| ClusterRow {
            level,
            cluster_id: format!("{level}:{}", self.corpus.skills[hit.item].skill_id),
            skill_id: self.corpus.skills[skill].skill_id.clone(),
            canonical: skill == hit.item,
            kind: (skill != hit.item).then(|| match level {
                ClusterLevel::Overlap => DuplicateKind::Overlap,
                ClusterLevel::Copy if self.groups.are_identical(skill, hit.item) => DuplicateKind::Identical,
                ClusterLevel::Copy => DuplicateKind::Copy,
            }),
            similarity: Some(hit.score),
            tampered: false,
            threshold,
            original: None,
            reasons: Vec::new(),
        };
        placed
            .chunk_by(|a, b| a.1.item == b.1.item)
            .filter(|cluster| cluster.len() > 1)
            .flatten()
            .map(row)
            .collect()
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
