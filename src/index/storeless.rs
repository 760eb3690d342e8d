//! The searches of `dedupe`, for texts and vectors that are in no store.

use super::bodies::Bodies;
use super::copies::search_copies;
use super::corpus::number_distinct;
use super::join::Join;
use super::near::Near;
use super::pair_search::PairSearch;
use crate::disk::Scratch;
use crate::model::{Digest, Observer, Result};
use crate::store::Content;

pub struct Copies {
    /// For each text. Texts with the same words have one body.
    pub body_of: Vec<usize>,
    /// For each body, the others that it is a copy of.
    pub near: Vec<Near>,
}

/// Each text is a whole SKILL.md.
pub fn copies_among(texts: &[&str], threshold: f64, observer: &dyn Observer) -> Result<Copies> {
    let scratch = Scratch::new("catalog-index-")?;
    let content = Content::open(scratch.path())?;
    let (number_of, firsts) = number_distinct(texts.iter());
    let mut digests = Vec::new();
    for text in firsts.into_iter().map(|first| texts[first].as_bytes()) {
        let digest = Digest::of(text);
        content.keep(digest, text)?;
        digests.push(Some(digest));
    }
    let (bodies, placed) = Bodies::open(scratch.path(), &content, &digests, threshold, observer)?;
    let search = PairSearch::trial(bodies.count(), (0..bodies.with_runs()).collect());
    search_copies(&bodies, threshold, &search, observer);
    bodies.check()?;
    let body_of = number_of.into_iter().map(|number| placed[number].body).collect();
    Ok(Copies { body_of, near: search.found.into_near() })
}

/// For each vector, the others whose cosine with it reaches `threshold`.
pub fn overlaps_among(vectors: &[&[f32]], threshold: f64, observer: &dyn Observer) -> Vec<Near> {
    let search = PairSearch::trial(vectors.len(), (0..vectors.len()).collect());
    Join::new(vectors, threshold, vectors.len()).run(&search, observer);
    search.found.into_near()
}
