//! The skills in a store that are nearest to one that is not in it.

use foldhash::HashMap;
use rayon::prelude::*;

use super::precedence::Precedence;
use super::signs::Signs;
use super::tampering::{claim_against, copies};
use super::{Party, Thresholds};
use crate::index::{
    Corpus, Embedder, Entry, Likeness, Lookup, Roster, Shingles, cosines_with, digest_key, embed_skill,
};
use crate::model::{Band, Observer, Result, SimilarHit, TamperedCopy};
use crate::skill::body_of;
use crate::store::Store;

/// How many of the best candidates by words, and as many by meaning, are compared exactly.
const MOST_CANDIDATES: usize = 2000;
/// Far more than a cosine from the roster can be off by.
const ROUGH_COSINE_SLACK: f64 = 0.03;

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
    let lookup = Lookup::new(store, observer)?;
    let roster = embedder
        .map_or_else(|| lookup.roster(), |embedder| lookup.roster_with_vectors(embedder, usize::MAX))?;
    let vector = embedder.map_or(Ok(None), |embedder| embed_skill(&new.row, embedder))?;
    if embedder.is_some() && vector.is_none() {
        observer.warn("the description is empty, a placeholder or not in the model's language, so only bodies were compared");
    }
    let marks = lookup.keywords()?.marks_in(&new.shingles)?;
    let kin = lookup.kin()?.of(store, &new.traits(), observer)?;
    let mut candidates =
        candidates(&roster, new, &marks, vector.as_deref(), lowest_score.min(thresholds.overlap));
    let related = roster
        .entries()
        .iter()
        .filter(|entry| entry.twins().is_some() && kin.contains_key(&entry.digest_key()));
    candidates.extend(related.map(|entry| (entry.row(), entry)));
    let precedence = Precedence::of(&roster.run)?;
    let corpus = Corpus::part(store, roster.run.clone(), &rows_with_nested(roster.entries(), &candidates))?;
    let entry_of = |skill: usize| candidates.get(&corpus.rows[skill]).map(|entry| (skill, *entry));
    let candidates: Vec<(usize, &Entry)> = (0..corpus.skills.len()).filter_map(entry_of).collect();

    let mut cosines = HashMap::default();
    if let Some((embedder, vector)) = embedder.zip(vector.as_ref()) {
        let embedded = candidates.iter().filter(|(_, entry)| entry.vector().is_some());
        let (places, skills): (Vec<usize>, Vec<_>) =
            embedded.map(|(skill, _)| (*skill, &corpus.skills[*skill])).unzip();
        cosines.extend(places.into_iter().zip(cosines_with(vector, &skills, store, embedder)?));
    }
    let likeness_of = |(skill, _): &(usize, &Entry)| {
        Shingles::of(body_of(&corpus.text(&corpus.skills[*skill]).unwrap_or_default())).compare(&new.shingles)
    };
    let likenesses: Vec<_> = candidates.par_iter().map(likeness_of).collect();
    let copies_any = likenesses.iter().any(|likeness| copies(*likeness, thresholds.copy));
    let signs = if copies_any || !kin.is_empty() { Signs::read(&corpus)? } else { Signs::default() };
    let compare = |((skill, entry), likeness): ((usize, &Entry), Likeness)| {
        let stored = signs.subject(&corpus, skill);
        let is_identical = stored.row.digest == new.row.digest;
        let (body_similarity, cosine) =
            (if is_identical { 1.0 } else { likeness.similarity() }, cosines.get(&skill).copied());
        let kinship = kin.get(&entry.digest_key()).filter(|_| body_similarity < thresholds.copy);
        let score =
            cosine.into_iter().chain(kinship.map(|kinship| kinship.score)).fold(body_similarity, f64::max);
        let claim =
            claim_against([new.subject(), stored], likeness, kinship.is_some(), thresholds.copy, &precedence)
                .filter(|_| !entry.is_tampered());
        let hit = SimilarHit {
            skill_id: stored.row.skill_id.clone(),
            name: stored.row.name.clone(),
            score,
            verdict: stored.row.verdict,
            band: Band::of(score),
            kind: thresholds.kind(is_identical, body_similarity, kinship.is_some(), cosine),
            body_similarity,
            cosine,
            kinship: kinship.map(|kinship| kinship.score),
            evidence: kinship.map(|kinship| kinship.evidence()).unwrap_or_default(),
            tampered: claim.is_some(),
            copies: entry.twins().unwrap_or(0),
        };
        (score >= lowest_score || hit.kind.is_some() || hit.tampered).then_some((hit, stored, claim))
    };
    let mut found: Vec<_> = candidates.into_par_iter().zip(likenesses).filter_map(compare).collect();
    found.sort_by(|(a, a_stored, _), (b, b_stored, _)| {
        let by_score = b.score.total_cmp(&a.score).then(b.body_similarity.total_cmp(&a.body_similarity));
        by_score.then_with(|| precedence.key(a_stored.row).cmp(&precedence.key(b_stored.row)))
    });
    let tampered = found.iter().find_map(|(.., claim)| *claim).map(|claim| claim.describe());
    Ok(Nearest {
        hits: found.into_iter().map(|(hit, ..)| hit).collect(),
        tampered,
        overlap_checked: vector.is_some(),
    })
}

/// The skills that are worth an exact comparison, by their row: one of each digest.
fn candidates<'a>(
    roster: &'a Roster,
    new: &Party,
    marks: &HashMap<u64, f64>,
    vector: Option<&[f32]>,
    lowest_cosine: f64,
) -> HashMap<usize, &'a Entry> {
    let firsts = || roster.entries().iter().filter(|entry| entry.twins().is_some());
    let best = |score: &dyn Fn(&Entry) -> Option<f64>| {
        let mut scored: Vec<_> = firsts().filter_map(|entry| Some((entry, score(entry)?))).collect();
        scored.sort_by(|a, b| b.1.total_cmp(&a.1));
        scored.into_iter().take(MOST_CANDIDATES).map(|(entry, _)| entry)
    };
    let cosines = vector.map(|vector| roster.cosines(vector)).unwrap_or_default();
    let rough_cosine = |entry: &Entry| cosines.get(entry.vector()?).map(|cosine| f64::from(*cosine));
    let by_meaning =
        best(&|entry| rough_cosine(entry).filter(|cosine| cosine + ROUGH_COSINE_SLACK >= lowest_cosine));
    let by_words = best(&|entry| marks.get(&entry.document).copied());
    let digest = digest_key(&new.row);
    let twin = firsts().find(|entry| entry.has_digest(digest));
    by_words.chain(by_meaning).chain(twin).map(|entry| (entry.row(), entry)).collect()
}

/// A skill answers for the findings of those nested in it, so their rows are needed too.
fn rows_with_nested(entries: &[Entry], candidates: &HashMap<usize, &Entry>) -> Vec<usize> {
    let is_needed = |entry: &&Entry| {
        let mut lineage = std::iter::successors(Some(*entry), |entry| entry.parent().map(|at| &entries[at]));
        lineage.any(|entry| candidates.contains_key(&entry.row()))
    };
    let mut rows: Vec<usize> = entries.iter().filter(is_needed).map(Entry::row).collect();
    rows.sort_unstable();
    rows
}
