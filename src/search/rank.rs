//! Scores every skill against a query by keywords and by meaning.

use foldhash::HashMap;

use super::fold::fold;
use crate::index::{Embedder, Entry, Hit, Kind, Lookup, Roster, Unreadable, name_key, unreadable};
use crate::model::{ErrorKind, Observer, Result, SearchHit, SkillRow, Verdict};
use crate::store::Store;
use crate::triage::Rulings;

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
    pub with_blocked: bool,
    /// Whether `verdicts` is met by what a skill would be without its accepted findings.
    pub as_decided: bool,
    /// With more descriptions than this still to embed, the search goes by keywords alone.
    pub most_to_embed: usize,
}

impl Default for Query {
    fn default() -> Self {
        let (sources, verdicts, licenses) = Default::default();
        Self {
            text: String::new(),
            limit: 10,
            sources,
            verdicts,
            licenses,
            with_blocked: false,
            as_decided: false,
            most_to_embed: 200,
        }
    }
}

impl Query {
    fn admits(&self, skill: &Kind) -> bool {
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
    let lookup = Lookup::new(store, observer)?;
    let (roster, cosines) = match embedder.map_or(Ok(None), |embedder| cosines(&lookup, query, embedder)) {
        Ok(Some(found)) => found,
        Ok(None) => (lookup.roster()?, Vec::new()),
        Err(cause) if cause.kind() == ErrorKind::Unfinished => {
            observer.warn(&format!("searching by keywords alone: {cause}"));
            (lookup.roster()?, Vec::new())
        }
        Err(cause) => return Err(cause),
    };
    for source in
        query.sources.iter().filter(|source| roster.kinds.iter().all(|kind| kind.source != **source))
    {
        observer.warn(&format!("the latest run has no source named {source}"));
    }
    let keywords = lookup.keywords()?.search(&query.text)?;
    let is_admitted: Vec<bool> = roster.kinds.iter().map(|kind| query.admits(kind)).collect();
    let rulings = Rulings::read(store, &roster.run)?;
    let is_admitted_as_decided = admissions(query, &roster, &rulings)?;
    let asked = name_key(&query.text);
    let score = |(item, skill): (usize, &Entry)| {
        let by_words = keywords.get(&skill.document).copied();
        let by_meaning =
            skill.vector().and_then(|vector| cosines.get(vector)).map(|cosine| f64::from(*cosine));
        let is_admitted = is_admitted_as_decided.get(&skill.row()).unwrap_or(&is_admitted[skill.kind()]);
        if !is_admitted || (by_words.is_none() && by_meaning < Some(LOWEST_COSINE)) {
            return None;
        }
        // Nothing matches a query better than the skill that it names.
        let is_named = by_words.is_some() && skill.has_name(asked);
        let by_words = by_words.unwrap_or(0.0);
        let score = (by_words + by_meaning.unwrap_or(by_words * COSINE_STAND_IN).max(0.0)) / 2.0;
        Some(Hit { item, score: if is_named { 0.9 + score / 10.0 } else { score } })
    };
    fold(
        store,
        &roster,
        roster.entries().iter().enumerate().filter_map(score).collect(),
        query.limit,
        &rulings,
    )
}

/// Whether the query admits each skill that has a decision, by its place in the run's table.
fn admissions(query: &Query, roster: &Roster, rulings: &Rulings) -> Result<HashMap<usize, bool>> {
    let admits = |(place, skill): (usize, &SkillRow)| {
        let decided = rulings.as_decided(skill).verdict;
        let verdicts = [Some(skill.verdict), query.as_decided.then_some(decided)];
        let kind = |verdict| Kind { source: skill.source.clone(), verdict, license: skill.license.clone() };
        let is_hidden = !query.with_blocked && rulings.block(&skill.skill_id).is_some();
        (place, !is_hidden && verdicts.into_iter().flatten().any(|verdict| query.admits(&kind(verdict))))
    };
    Ok(rulings.skills_by_place(&roster.run)?.into_iter().map(admits).collect())
}

/// The query's cosine with each of the roster's vectors, unless the model cannot read the query.
fn cosines(lookup: &Lookup, query: &Query, embedder: &Embedder) -> Result<Option<(Roster, Vec<f32>)>> {
    let why_not = unreadable("", &query.text, embedder.reads_only_english()?);
    if matches!(why_not, Some(Unreadable::Empty | Unreadable::NotEnglish)) {
        return Ok(None);
    }
    let roster = lookup.roster_with_vectors(embedder, query.most_to_embed)?;
    let cosines = roster.cosines(&embedder.embed(&query.text)?);
    Ok(Some((roster, cosines)))
}
