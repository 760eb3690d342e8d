//! The vector of each skill's `<name>: <description>`.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::corpus::{Corpus, name_of, number_distinct};
use super::vectors::{ModelStamp, VectorCache, Vectors};
use super::{Embedder, Unreadable, cosine, unreadable};
use crate::model::{Error, Observer, Result, SkillRow};
use crate::store::Store;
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

impl Meaning {
    /// Each skill's cosine with `vector`. For one vector, reading them all is exact, and quicker
    /// than loading the graph.
    pub fn cosines_with(&self, vector: &[f32]) -> Vec<Option<f64>> {
        self.text_of.iter().map(|text| Some(cosine(vector, self.vectors.get(text.ok()?)))).collect()
    }
}

/// The distinct texts of a run, with the vectors that the cache has.
pub struct Pending<'a> {
    embedder: &'a Embedder,
    cache: VectorCache,
    text_of: Vec<Result<usize, Unreadable>>,
    texts: Vec<String>,
    vectors: Vec<Option<Vec<f32>>>,
}

impl<'a> Pending<'a> {
    /// For a command that only looks things up: an index made with another model is an error.
    pub fn for_query(store: &Store, corpus: &Corpus, embedder: &'a Embedder) -> Result<Self> {
        let stamp = ModelStamp::of(embedder)?;
        match ModelStamp::read(store) {
            Some(old) if old.id != stamp.id => Err(Error::usage(format!(
                "the index was made with another model, {}, and this one is {}. Name the first with \
                 --model, or run `catalog dedupe` with the second to rebuild the index",
                old.name, stamp.name
            ))),
            Some(_) => Self::read(store, corpus, embedder, &stamp),
            None => {
                // If the store cannot be written, filling the cache says so.
                let _ = stamp.write(store);
                Self::read(store, corpus, embedder, &stamp)
            }
        }
    }

    /// For a command that brings the index up to date, with whichever model it was given.
    pub fn for_update(
        store: &Store,
        corpus: &Corpus,
        embedder: &'a Embedder,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let stamp = ModelStamp::of(embedder)?;
        if let Some(old) = ModelStamp::read(store).filter(|old| old.id != stamp.id) {
            observer.warn(&format!(
                "the index was made with another model, {}; rebuilding it with {}. Give `search` and \
                 `similar` the same --model, or set `model` under [dedupe] in catalog.toml",
                old.name, stamp.name
            ));
        }
        stamp.write(store)?;
        let pending = Self::read(store, corpus, embedder, &stamp)?;
        pending.cache.trim_to(&borrowed(&pending.texts))?;
        Ok(pending)
    }

    fn read(store: &Store, corpus: &Corpus, embedder: &'a Embedder, stamp: &ModelStamp) -> Result<Self> {
        let reasons = reasons_not_to_embed(&corpus.skills, embedder.reads_only_english()?);
        let readable = corpus.skills.iter().zip(&reasons).filter(|(_, reason)| reason.is_none());
        let mut all: Vec<String> = readable.map(|(skill, _)| request_text(skill)).collect();
        let (numbers, firsts) = number_distinct(all.iter());
        let texts: Vec<String> = firsts.into_iter().map(|at| std::mem::take(&mut all[at])).collect();
        let mut numbers = numbers.into_iter();
        let text_of =
            reasons.into_iter().map(|why| why.map_or_else(|| Ok(numbers.next().unwrap_or(0)), Err)).collect();
        let cache = VectorCache::new(store, stamp);
        let vectors = cache.get(&borrowed(&texts))?;
        Ok(Self { embedder, cache, text_of, texts, vectors })
    }

    pub fn missing(&self) -> usize {
        self.vectors.iter().filter(|vector| vector.is_none()).count()
    }

    /// Embeds what the cache lacks.
    pub fn finish(mut self, observer: &dyn Observer) -> Result<Meaning> {
        let embedded = self.missing();
        if embedded > 0 {
            let (total, name) = (self.texts.len(), self.embedder.name());
            observer.note(&format!("embedding {embedded} of {total} distinct descriptions with {name}"));
            self.cache.fill(&borrowed(&self.texts), &mut self.vectors, self.embedder, observer)?;
        }
        let mut vectors = Vectors::default();
        self.vectors.into_iter().flatten().for_each(|vector| vectors.push(&vector));
        Ok(Meaning { text_of: self.text_of, vectors, embedded })
    }
}

fn borrowed(texts: &[String]) -> Vec<&str> {
    texts.iter().map(String::as_str).collect()
}

fn reasons_not_to_embed(skills: &[SkillRow], reads_only_english: bool) -> Vec<Option<Unreadable>> {
    let mut names: HashMap<&str, HashSet<&str>> = HashMap::default();
    for skill in skills {
        names.entry(description_of(skill)).or_default().insert(name_of(skill));
    }
    let reason = |skill: &SkillRow| {
        let (name, description) = (name_of(skill), description_of(skill));
        let is_template = || names[description].len() >= NAMES_OF_A_TEMPLATE && !speaks_of(description, name);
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
        let texts: Vec<String> = Corpus::latest(shard)?.skills.iter().map(request_text).collect();
        let mut texts = borrowed(&texts);
        let mut kept = cache.get(&texts)?.into_iter();
        texts.retain(|_| kept.next().flatten().is_none());
        let vectors = VectorCache::new(shard, first).get(&texts)?;
        cache.put(
            texts.into_iter().zip(&vectors).filter_map(|(text, vector)| Some((text, vector.as_ref()?))),
        )?;
    }
    first.write(out)
}
