//! Scores every skill against a query by keywords and by meaning.

use super::fold::fold;
use crate::index::{
    Corpus, Embedder, Hit, Keywords, Pending, Standing, Unreadable, document_key, name_of, unreadable,
};
use crate::model::{Error, Observer, Result, SearchHit, SkillRow, Verdict};
use crate::store::Store;
use crate::text::words::words;

/// A skill with no word of the query needs this cosine to be a hit.
const LOWEST_COSINE: f64 = 0.25;
/// What a skill with no vector is credited with, as a share of its keyword score.
const COSINE_STAND_IN: f64 = 0.6;

#[derive(Debug, Clone)]
pub struct Query {
    pub text: String,
    pub limit: usize,
    /// An empty list filters nothing.
    pub sources: Vec<String>,
    pub verdicts: Vec<Verdict>,
    /// SPDX ids. `none` asks for skills without a licence.
    pub licenses: Vec<String>,
    /// With more descriptions than this still to embed, the search goes by keywords alone.
    pub most_to_embed: usize,
}

impl Default for Query {
    fn default() -> Self {
        let (sources, verdicts, licenses) = Default::default();
        Self { text: String::new(), limit: 10, sources, verdicts, licenses, most_to_embed: 200 }
    }
}

impl Query {
    fn admits(&self, skill: &SkillRow) -> bool {
        let license = skill.license.as_deref().unwrap_or("none");
        let is_offered = |wanted: &String| {
            license.split([' ', '(', ')']).chain([license]).any(|id| id.eq_ignore_ascii_case(wanted))
        };
        (self.sources.is_empty() || self.sources.contains(&skill.source))
            && (self.verdicts.is_empty()
                || skill.verdict.is_some_and(|verdict| self.verdicts.contains(&verdict)))
            && (self.licenses.is_empty() || self.licenses.iter().any(is_offered))
    }
}

/// The best hits in the latest run. Without an embedder that works, it goes by keywords alone.
pub fn search(
    store: &Store,
    query: &Query,
    embedder: Option<&Embedder>,
    observer: &dyn Observer,
) -> Result<Vec<SearchHit>> {
    let corpus = Corpus::latest(store)?;
    for source in
        query.sources.iter().filter(|source| corpus.skills.iter().all(|skill| skill.source != **source))
    {
        observer.warn(&format!("the latest run has no source named {source}"));
    }
    let cosines = match embedder.map(|embedder| cosines(store, &corpus, query, embedder, observer)) {
        Some(Err(cause)) if cause.kind() == crate::model::ErrorKind::Unfinished => {
            observer.warn(&format!("searching by keywords alone: {cause}"));
            None
        }
        cosines => cosines.transpose()?.flatten(),
    };
    let keywords = Keywords::open(store, &corpus, observer)?.search(&query.text)?;
    let asked = words(&query.text);
    let score = |(item, skill): (usize, &SkillRow)| {
        let by_words = keywords.get(&document_key(skill)).copied();
        let by_meaning = cosines.as_ref().and_then(|cosines| cosines[item]);
        if !query.admits(skill) || (by_words.is_none() && by_meaning < Some(LOWEST_COSINE)) {
            return None;
        }
        // Nothing matches a query better than the skill that it names.
        let is_named = by_words.is_some() && words(name_of(skill)) == asked;
        let by_words = by_words.unwrap_or(0.0);
        let score = (by_words + by_meaning.unwrap_or(by_words * COSINE_STAND_IN).max(0.0)) / 2.0;
        Some(Hit { item, score: if is_named { 0.9 + score / 10.0 } else { score } })
    };
    let mut ranked: Vec<Hit> = corpus.skills.iter().enumerate().filter_map(score).collect();
    ranked.sort_by(|a, b| b.score.total_cmp(&a.score));
    Ok(fold(&corpus, &Standing::read(store, &corpus.run)?, &ranked, query.limit))
}

/// The query's cosine with each skill, unless the model cannot read the query.
fn cosines(
    store: &Store,
    corpus: &Corpus,
    query: &Query,
    embedder: &Embedder,
    observer: &dyn Observer,
) -> Result<Option<Vec<Option<f64>>>> {
    let why_not = unreadable("", &query.text, embedder.reads_only_english()?);
    if matches!(why_not, Some(Unreadable::Empty | Unreadable::NotEnglish)) {
        return Ok(None);
    }
    let (pending, vector) =
        rayon::join(|| Pending::for_query(store, corpus, embedder), || embedder.embed(&query.text));
    let (pending, vector) = (pending?, vector?);
    if pending.missing() > query.most_to_embed {
        return Err(Error::unfinished("many descriptions have no vector yet. `catalog dedupe` makes them"));
    }
    Ok(Some(pending.finish(observer)?.cosines_with(&vector)))
}
