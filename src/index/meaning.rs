//! The vector of each skill's `<name>: <description>`.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::corpus::{Corpus, name_of};
use super::vectors::{ModelStamp, VectorCache, Vectors, text_key};
use super::{Embedder, Unreadable, cosine, unreadable};
use crate::model::{Error, Observer, Result, SkillRow};
use crate::store::{Key, Store};
use crate::text::words::words;

/// One description under this many names came from a template, unless it speaks of the name.
const NAMES_OF_A_TEMPLATE: usize = 5;

/// The text that overlap is judged by.
pub fn request_text(skill: &SkillRow) -> String {
    format!("{}: {}", name_of(skill), description_of(skill))
}

fn description_of(skill: &SkillRow) -> &str {
    skill.description.as_deref().unwrap_or_default()
}

/// The skill's own vector, or `None` if the model cannot judge its description.
pub fn embed_skill(skill: &SkillRow, embedder: &Embedder) -> Result<Option<Vec<f32>>> {
    let why_not = unreadable(name_of(skill), description_of(skill), embedder.reads_only_english()?);
    why_not.is_none().then(|| embedder.embed(&request_text(skill))).transpose()
}

pub struct Meaning {
    /// For each skill, its place in `vectors`, or why it has none.
    pub text_of: Vec<Result<usize, Unreadable>>,
    /// One for each distinct text.
    pub vectors: Vectors,
    /// How many of them were made just now.
    pub embedded: usize,
}

/// The cosine of `vector` with each of a few skills, from the store's vectors or else from new ones.
pub fn cosines_with(
    vector: &[f32],
    skills: &[&SkillRow],
    store: &Store,
    embedder: &Embedder,
) -> Result<Vec<f64>> {
    let keys: Vec<Key> = skills.iter().map(|skill| text_key(&request_text(skill))).collect();
    let kept = VectorCache::new(store, &ModelStamp::of(embedder)?).get(&keys)?;
    let score = |(skill, kept): (&&SkillRow, Option<Vec<f32>>)| {
        Ok(cosine(vector, &kept.map_or_else(|| embedder.embed(&request_text(skill)), Ok)?))
    };
    skills.iter().zip(kept).map(score).collect()
}

/// The distinct texts of a run, with the vectors that the cache has.
pub struct Pending<'a> {
    corpus: &'a Corpus,
    embedder: &'a Embedder,
    cache: VectorCache,
    text_of: Vec<Result<usize, Unreadable>>,
    /// Sorted.
    texts: Vec<Key>,
    /// For each text, a skill that has it.
    bearers: Vec<usize>,
    /// Or the texts that lack one.
    vectors: Result<Vectors, Vec<usize>>,
}

/// For a command that only looks things up: an index made with another model is an error.
pub(super) fn stamp_for_query(store: &Store, embedder: &Embedder) -> Result<ModelStamp> {
    let stamp = ModelStamp::of(embedder)?;
    match stamp.rival_in(store) {
        Some(old) => Err(Error::usage(format!(
            "the index was made with another model, {}, and this one is {}. Name the first with \
             --model, or run `catalog dedupe` with the second to rebuild the index",
            old.name, stamp.name
        ))),
        None => Ok(stamp),
    }
}

impl<'a> Pending<'a> {
    pub(super) fn for_query(store: &Store, corpus: &'a Corpus, embedder: &'a Embedder) -> Result<Self> {
        // If the store cannot be written, filling the cache says so.
        let _ = stamp_for_query(store, embedder)?.write(store);
        Self::read(store, corpus, embedder, |_, _| Ok(()))
    }

    /// For a command that brings the index up to date, with whichever model it was given.
    pub fn for_update(
        store: &Store,
        corpus: &'a Corpus,
        embedder: &'a Embedder,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let stamp = ModelStamp::of(embedder)?;
        if let Some(old) = stamp.rival_in(store) {
            observer.warn(&format!(
                "the index was made with another model, {}; rebuilding it with {}. Give `search` and \
                 `similar` the same --model, or set `model` under [dedupe] in catalog.toml",
                old.name, stamp.name
            ));
        }
        stamp.write(store)?;
        Self::read(store, corpus, embedder, VectorCache::trim_to)
    }

    fn read(
        store: &Store,
        corpus: &'a Corpus,
        embedder: &'a Embedder,
        tidy: impl FnOnce(&VectorCache, &[Key]) -> Result<()>,
    ) -> Result<Self> {
        let reasons = reasons_not_to_embed(&corpus.skills, embedder.reads_only_english()?);
        let readable = (0..reasons.len()).into_par_iter().filter(|skill| reasons[*skill].is_none());
        let mut keyed: Vec<(Key, usize)> =
            readable.map(|skill| (text_key(&request_text(&corpus.skills[skill])), skill)).collect();
        keyed.par_sort_unstable();
        let mut text_of: Vec<_> = reasons.into_iter().map(|why| why.map_or(Ok(0), Err)).collect();
        let (mut texts, mut bearers) = (Vec::new(), Vec::new());
        for same in keyed.chunk_by(|a, b| a.0 == b.0) {
            same.iter().for_each(|(_, skill)| text_of[*skill] = Ok(texts.len()));
            texts.push(same[0].0);
            bearers.push(same[0].1);
        }
        let cache = VectorCache::new(store, &ModelStamp::of(embedder)?);
        tidy(&cache, &texts)?;
        Ok(Self { vectors: cache.vectors(&texts)?, corpus, embedder, cache, text_of, texts, bearers })
    }

    pub fn missing(&self) -> usize {
        self.vectors.as_ref().err().map_or(0, Vec::len)
    }

    /// Embeds what the cache lacks.
    pub fn finish(self, observer: &dyn Observer) -> Result<Meaning> {
        let embedded = self.missing();
        let vectors = self.vectors.or_else(|missing| {
            let (total, name) = (self.texts.len(), self.embedder.name());
            observer.note(&format!("embedding {embedded} of {total} distinct descriptions with {name}"));
            let text_at = |text: usize| request_text(&self.corpus.skills[self.bearers[text]]);
            self.cache.fill(&self.texts, &missing, text_at, self.embedder, observer)
        })?;
        Ok(Meaning { text_of: self.text_of, vectors, embedded })
    }
}

fn reasons_not_to_embed(skills: &[SkillRow], reads_only_english: bool) -> Vec<Option<Unreadable>> {
    let mut bearers: HashMap<&str, usize> = HashMap::default();
    skills.iter().for_each(|skill| *bearers.entry(description_of(skill)).or_default() += 1);
    let mut names: HashMap<&str, HashSet<&str>> = HashMap::default();
    for skill in skills.iter().filter(|skill| bearers[description_of(skill)] >= NAMES_OF_A_TEMPLATE) {
        names.entry(description_of(skill)).or_default().insert(name_of(skill));
    }
    let reason = |skill: &SkillRow| {
        let (name, description) = (name_of(skill), description_of(skill));
        let is_template = || {
            names.get(description).is_some_and(|names| names.len() >= NAMES_OF_A_TEMPLATE)
                && !speaks_of(description, name)
        };
        unreadable(name, description, reads_only_english)
            .or_else(|| is_template().then_some(Unreadable::Placeholder))
    };
    skills.par_iter().map(reason).collect()
}

/// Whether a word of the name starts a word of the description, or the other way round.
fn speaks_of(description: &str, name: &str) -> bool {
    let telling = |text| words(text).into_iter().filter(|word| word.len() >= 3 && !word.starts_with("skill"));
    let said: Vec<String> = telling(description).collect();
    telling(name).any(|part| {
        said.iter().any(|word| word.starts_with(&part) || (word.len() > 3 && part.starts_with(word)))
    })
}

/// Copies the vectors of each shard's latest run into `out`. All must come from one model.
pub fn merge_from(out: &Store, shards: &[Store]) -> Result<()> {
    let stamped: Vec<_> = shards.iter().filter_map(|shard| Some((shard, ModelStamp::read(shard)?))).collect();
    let Some((first_shard, first)) = stamped.first() else { return Ok(()) };
    if let Some((shard, other)) = stamped.iter().find(|(_, stamp)| stamp.id != first.id) {
        return Err(Error::usage(format!(
            "{} was embedded with the model {}, and {} with another, {}. Embed every shard with one model",
            first_shard.root().display(),
            first.name,
            shard.root().display(),
            other.name
        )));
    }
    let cache = VectorCache::new(out, first);
    for (shard, _) in &stamped {
        let skills = Corpus::latest(shard)?.skills;
        let texts: Vec<Key> = skills.iter().map(|skill| text_key(&request_text(skill))).collect();
        cache.take_from(&VectorCache::new(shard, first), &texts)?;
    }
    first.write(out)
}
