//! The skills of a run, collapsed step by step: equal digests, then equal bodies.

use crate::index::{Bodies, Corpus, number_distinct, text_digest};
use crate::model::{Observer, Result};
use crate::store::Store;

/// A *variant* is the skills that have one digest. A *body* is the variants that have one text.
/// Each lists its members in the order of skill ids.
pub struct Groups<'a> {
    pub bodies: Bodies<'a>,
    pub variant_of: Vec<usize>,
    pub skills_of_variant: Vec<Vec<usize>>,
    pub body_of_variant: Vec<usize>,
    pub variants_of_body: Vec<Vec<usize>>,
    /// Skills whose SKILL.md was scanned, but is no longer in the store.
    pub lost: usize,
}

/// The items that have each number.
pub fn members(number_of: impl Iterator<Item = Option<usize>>, count: usize) -> Vec<Vec<usize>> {
    let mut members = vec![Vec::new(); count];
    for (item, number) in number_of.enumerate() {
        number.into_iter().for_each(|number| members[number].push(item));
    }
    members
}

impl<'a> Groups<'a> {
    /// `threshold` is that of copies.
    pub fn of(store: &Store, corpus: &'a Corpus, threshold: f64, observer: &dyn Observer) -> Result<Self> {
        // Two skills that could not be read have one digest, yet need not be the same.
        let keys = corpus
            .skills
            .iter()
            .map(|skill| (&skill.digest, skill.skill_md_digest.as_ref().unwrap_or(&skill.skill_id)));
        let (variant_of, firsts) = number_distinct(keys);
        let skills_of_variant = members(variant_of.iter().copied().map(Some), firsts.len());
        let texts: Vec<_> = firsts.iter().map(|first| text_digest(&corpus.skills[*first])).collect();
        let (bodies, placed) =
            Bodies::open(&store.index_dir(), &corpus.content, &texts, threshold, observer)?;
        let lost = skills_of_variant.iter().zip(&placed).filter(|(_, text)| text.is_lost);
        let lost = lost.map(|(skills, _)| skills.len()).sum();
        let body_of_variant: Vec<usize> = placed.iter().map(|text| text.body).collect();
        let variants_of_body = members(body_of_variant.iter().copied().map(Some), bodies.count());
        Ok(Self { bodies, variant_of, skills_of_variant, body_of_variant, variants_of_body, lost })
    }

    pub fn body_of(&self, skill: usize) -> usize {
        self.body_of_variant[self.variant_of[skill]]
    }

    /// The skill that stands for a variant.
    pub fn first_of_variant(&self, variant: usize) -> usize {
        self.skills_of_variant[variant][0]
    }

    pub fn first_of_body(&self, body: usize) -> usize {
        self.first_of_variant(self.variants_of_body[body][0])
    }

    pub fn are_identical(&self, a: usize, b: usize) -> bool {
        self.variant_of[a] == self.variant_of[b]
    }

    /// The exact similarity of two skills' bodies.
    pub fn similarity(&self, a: usize, b: usize) -> f64 {
        if self.are_identical(a, b) {
            1.0
        } else {
            self.bodies.compare(self.body_of(a), self.body_of(b)).similarity()
        }
    }

    pub fn are_copies(&self, a: usize, b: usize, threshold: f64) -> bool {
        self.are_identical(a, b)
            || self.bodies.similarity_from(self.body_of(a), self.body_of(b), threshold).is_some()
    }
}
