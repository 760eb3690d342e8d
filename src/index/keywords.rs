//! The text index: BM25 over each distinct SKILL.md, and its MinHash marks.

use foldhash::HashMap;

use super::corpus::{Corpus, name_of};
use super::inverted::{Document, Inverted, Layout};
use super::shingles::Shingles;
use super::terms::{for_each_term, query_terms};
use crate::model::{Observer, Result, SkillRow};
use crate::skill::body_of;
use crate::store::{Run, Store};

const LAYOUT: Layout = Layout { folder: "text", format: "catalog text index 1" };
/// A body's marks are its smallest run hashes: a fair sample of its runs.
const MARKS: usize = 32;
const MOST_QUERY_TERMS: usize = 256;

/// Skills with one key share one document.
pub(super) fn document_key(skill: &SkillRow) -> u64 {
    let mut hasher = blake3::Hasher::new();
    hasher
        .update(skill.skill_md_digest.as_deref().unwrap_or_default().as_bytes())
        .update(name_of(skill).as_bytes());
    u64::from_le_bytes(hasher.finalize().as_bytes().first_chunk().copied().unwrap_or_default())
}

pub struct Keywords(Inverted);

impl Keywords {
    /// The store's index, if it is that of `run` and none of its files has changed since they were checked.
    pub(super) fn current(store: &Store, run: &Run) -> Option<Self> {
        Inverted::current(store, LAYOUT, &run.id).map(Self)
    }

    /// Opens the store's index, after checking it and bringing it up to date with `corpus`.
    pub fn open(store: &Store, corpus: &Corpus, observer: &dyn Observer) -> Result<Self> {
        let keys: Vec<u64> = corpus.skills.iter().map(document_key).collect();
        let document =
            |at: usize| document(&corpus.skills[at], &corpus.text(&corpus.skills[at]).unwrap_or_default());
        Inverted::open(store, LAYOUT, &corpus.run.id, &keys, &document, observer).map(Self)
    }

    /// The BM25 score of each document that has a term of `query`, from 0 to 1.
    pub fn search(&self, query: &str) -> Result<HashMap<u64, f64>> {
        let terms = query_terms(query);
        self.0.search(&terms[..terms.len().min(MOST_QUERY_TERMS)])
    }

    /// For each document with a mark in `body`, how many. The more of it `body` holds, the more.
    pub fn marks_in(&self, body: &Shingles) -> Result<HashMap<u64, f64>> {
        self.0.count_marks(body.hashes())
    }
}

fn document(skill: &SkillRow, skill_md: &str) -> Document {
    let body = body_of(skill_md);
    let about = format!("{} {}", skill.description.as_deref().unwrap_or_default(), skill.tags.join(" "));
    let terms = |text: &str| {
        let mut terms = String::with_capacity(text.len());
        for_each_term(text, |term| terms.extend([term, " "]));
        terms
    };
    Document {
        marks: Shingles::of(body).hashes().iter().take(MARKS).copied().collect(),
        texts: Some([name_of(skill), &about, body].map(terms)),
    }
}
