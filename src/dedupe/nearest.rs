//! The skills in a store that are nearest to one that is not in it.

use foldhash::HashSet;
use rayon::prelude::*;

use super::groups::members;
use super::signs::Signs;
use super::tampering::copies;
use super::{Party, Thresholds};
use crate::index::{
    Corpus, Embedder, Keywords, Pending, Shingles, Standing, document_key, embed_skill, number_distinct,
    preference,
};
use crate::model::{Band, Observer, Result, SimilarHit, TamperedCopy};
use crate::skill::body_of;
use crate::store::Store;

/// How many of the best candidates by words, and as many by meaning, are compared exactly.
const MOST_CANDIDATES: usize = 2000;

pub struct Nearest {
    /// Best first: all from `lowest_score` up, and any duplicate.
    pub hits: Vec<SimilarHit>,
    pub tampered: Option<TamperedCopy>,
    /// False without a model, or if it cannot judge the new skill's description.
    pub overlap_checked: bool,
}

pub fn nearest(
    store: &Store,
    new: &Party,
    thresholds: Thresholds,
    lowest_score: f64,
    embedder: Option<&Embedder>,
    observer: &dyn Observer,
) -> Result<Nearest> {
    let corpus = Corpus::latest(store)?;
    let cosines = embedder.map_or(Ok(None), |embedder| cosines(store, &corpus, new, embedder, observer))?;
    let cosine_of = |skill: usize| cosines.as_ref().and_then(|cosines| cosines[skill]);
    let marks = Keywords::open(store, &corpus, observer)?.marks_in(&new.shingles)?;

    let (variant_of, firsts) = number_distinct(corpus.skills.iter().map(|skill| &skill.digest));
    let variants = members(variant_of.iter().copied().map(Some), firsts.len());
    let by_words = best(&firsts, |skill| marks.get(&document_key(&corpus.skills[skill])).copied());
    let floor = lowest_score.min(thresholds.overlap);
    let by_meaning = best(&firsts, |skill| cosine_of(skill).filter(|cosine| *cosine >= floor));
    let twin = firsts.iter().copied().find(|skill| corpus.skills[*skill].digest == new.row.digest);
    let candidates: HashSet<usize> = by_words.chain(by_meaning).chain(twin).collect();

    let signs = Signs::read(&corpus)?;
    let known = Standing::read(store, &corpus.run)?;
    let compare = |skill: usize| {
        let stored = signs.subject(&corpus, skill);
        let likeness = Shingles::of(body_of(&stored.skill_md())).compare(&new.shingles);
        let is_identical = stored.row.digest == new.row.digest;
        let (body_similarity, cosine) =
            (if is_identical { 1.0 } else { likeness.similarity() }, cosine_of(skill));
        let score = cosine.map_or(body_similarity, |cosine| cosine.max(body_similarity));
        let hit = SimilarHit {
            skill_id: stored.row.skill_id.clone(),
            name: stored.row.name.clone(),
            score,
            verdict: stored.row.verdict,
            band: Band::of(score),
            kind: thresholds.kind(is_identical, body_similarity, cosine),
            body_similarity,
            cosine,
            tampered: copies(likeness, thresholds.copy)
                && !known.is_tampered(&stored.row.skill_id)
                && new.subject().tampers_with(stored),
            copies: variants[variant_of[skill]].len() - 1,
        };
        (score >= lowest_score || hit.kind.is_some() || hit.tampered).then_some((hit, stored, likeness))
    };
    let mut found: Vec<_> = Vec::from_iter(candidates).into_par_iter().filter_map(compare).collect();
    found.sort_by(|(a, a_stored, _), (b, b_stored, _)| {
        let by_score = b.score.total_cmp(&a.score).then(b.body_similarity.total_cmp(&a.body_similarity));
        by_score.then_with(|| preference(a_stored.row).cmp(&preference(b_stored.row)))
    });
    let original = found.iter().find(|(hit, ..)| hit.tampered);
    let tampered = original.map(|(_, stored, likeness)| new.subject().describe_tampering(*stored, *likeness));
    Ok(Nearest {
        hits: found.into_iter().map(|(hit, ..)| hit).collect(),
        tampered,
        overlap_checked: cosines.is_some(),
    })
}

/// The new skill's cosine with each stored one.
fn cosines(
    store: &Store,
    corpus: &Corpus,
    new: &Party,
    embedder: &Embedder,
    observer: &dyn Observer,
) -> Result<Option<Vec<Option<f64>>>> {
    let pending = Pending::for_query(store, corpus, embedder)?;
    let Some(vector) = embed_skill(&new.row, embedder)? else {
        observer.warn("the description is empty, a placeholder or not in the model's language, so only bodies were compared");
        return Ok(None);
    };
    Ok(Some(pending.finish(observer)?.cosines_with(&vector)))
}

fn best(skills: &[usize], score: impl Fn(usize) -> Option<f64>) -> impl Iterator<Item = usize> {
    let mut scored: Vec<(usize, f64)> =
        skills.iter().filter_map(|skill| Some((*skill, score(*skill)?))).collect();
    scored.sort_by(|a, b| b.1.total_cmp(&a.1));
    scored.into_iter().take(MOST_CANDIDATES).map(|(skill, _)| skill)
}
