//! The text index: BM25 over each distinct SKILL.md, and its MinHash marks. The only user of Tantivy.

use std::fs;
use std::path::Path;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use tantivy::query::{BooleanQuery, BoostQuery, ConstScoreQuery, EnableScoring, Query, TermQuery};
use tantivy::schema::{FAST, Field, INDEXED, IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use tantivy::tokenizer::WhitespaceTokenizer;
use tantivy::{Index, IndexWriter, ReloadPolicy, Searcher, TantivyDocument, TantivyError, Term};
use tempfile::TempDir;

use super::corpus::{Corpus, name_of};
use super::shingles::Shingles;
use super::terms::{for_each_term, query_terms};
use super::vectors::lock;
use crate::disk::{create_private_dir, state_of_files};
use crate::model::{AtPath, Observer, Result, SkillRow};
use crate::skill::body_of;
use crate::store::{Run, Store};

/// Covers the schema, the terms and the marks.
const FORMAT: &str = "catalog text index 1";
const FOLDER: &str = "text";
/// Holds the state of the index's files when they last passed their checksums.
const CHECKED_FILE: &str = "text-checked";
const SPLITTER: &str = "spaces";
const WRITER_BYTES_PER_THREAD: usize = 48 << 20;
const MOST_WRITER_THREADS: usize = 4;
/// A body's marks are its smallest run hashes: a fair sample of its runs.
const MARKS: usize = 32;
const MOST_QUERY_TERMS: usize = 256;

const KEY: Field = Field::from_field_id(0);
const MARK: Field = Field::from_field_id(1);
const NAME: Field = Field::from_field_id(2);
const DESCRIPTION: Field = Field::from_field_id(3);
const BODY: Field = Field::from_field_id(4);
const BOOSTS: [(Field, f32); 3] = [(NAME, 1.5), (DESCRIPTION, 1.5), (BODY, 1.0)];

fn schema() -> Schema {
    let indexing =
        TextFieldIndexing::default().set_tokenizer(SPLITTER).set_index_option(IndexRecordOption::WithFreqs);
    let mut schema = Schema::builder();
    schema.add_u64_field("key", INDEXED | FAST);
    schema.add_u64_field("mark", INDEXED);
    for name in ["name", "description", "body"] {
        schema.add_text_field(name, TextOptions::default().set_indexing_options(indexing.clone()));
    }
    schema.build()
}

/// Skills with one key share one document.
pub(super) fn document_key(skill: &SkillRow) -> u64 {
    let mut hasher = blake3::Hasher::new();
    hasher
        .update(skill.skill_md_digest.as_deref().unwrap_or_default().as_bytes())
        .update(name_of(skill).as_bytes());
    u64::from_le_bytes(hasher.finalize().as_bytes().first_chunk().copied().unwrap_or_default())
}

pub struct Keywords {
    searcher: Searcher,
    _copy: Option<TempDir>,
}

impl Keywords {
    /// The store's index, if it is that of `run` and none of its files has changed since they were checked.
    pub(super) fn current(store: &Store, run: &Run) -> Option<Self> {
        let _lock = lock(&store.index_dir()).ok()?;
        let (dir, checked) = (store.index_dir().join(FOLDER), store.index_dir().join(CHECKED_FILE));
        if fs::read_to_string(checked).ok()? != state(&dir, run).ok()? {
            return None;
        }
        Some(Self { searcher: searcher(&Index::open_in_dir(dir).ok()?).ok()?, _copy: None })
    }

    /// Opens the store's index, after checking it and bringing it up to date with `corpus`.
    pub fn open(store: &Store, corpus: &Corpus, observer: &dyn Observer) -> Result<Self> {
        let kept = store.index_dir().join(FOLDER);
        let lock = lock(&store.index_dir());
        // Even Tantivy's readers write a lock file, so a read-only store is searched through a copy.
        let copy = lock.is_err().then(|| copy_of(&kept)).transpose()?;
        let dir = copy.as_ref().map_or(kept.as_path(), TempDir::path);
        let stamp = format!("{FORMAT} {}", corpus.run.id);
        let updated = |index: &Index| update(index, corpus, &stamp, observer).and_then(|()| searcher(index));
        let current = open_whole(dir).and_then(|(index, searcher, made_for)| {
            if made_for == stamp {
                return Ok(searcher);
            }
            observer.note("the text index is stale; bringing it up to date");
            // This fails on a file that a killed update left, and Tantivy will not write over.
            drop(searcher);
            updated(&index)
        });
        let searcher = match current {
            Ok(searcher) => searcher,
            Err(_) => updated(&start_afresh(dir, observer)?).at(dir)?,
        };
        if copy.is_none() {
            let checked = store.index_dir().join(CHECKED_FILE);
            fs::write(&checked, state(dir, &corpus.run)?).at(&checked)?;
        }
        Ok(Self { searcher, _copy: copy })
    }

    /// The BM25 score of each document that has a term of `query`, brought into 0 to 1. A half
    /// is about what a body earns by holding each term once.
    pub fn search(&self, query: &str) -> Result<HashMap<u64, f64>> {
        let (mut clauses, mut par) = (Vec::<Box<dyn Query>>::new(), 0.0);
        for word in query_terms(query).iter().take(MOST_QUERY_TERMS) {
            let holders = self.searcher.doc_freq(&Term::from_field_text(BODY, word)).unwrap_or(0);
            par += ((self.searcher.num_docs() as f64 + 1.0) / (holders as f64 + 0.5)).ln().max(0.01);
            for (field, boost) in BOOSTS {
                let term = TermQuery::new(Term::from_field_text(field, word), IndexRecordOption::WithFreqs);
                clauses.push(Box::new(BoostQuery::new(Box::new(term), boost)));
            }
        }
        let scores = self.scores(clauses)?;
        Ok(scores.into_iter().map(|(key, score)| (key, score / (score + par))).collect())
    }

    /// For each document with a mark in `body`, how many. The more of it `body` holds, the more.
    pub fn marks_in(&self, body: &Shingles) -> Result<HashMap<u64, f64>> {
        let terms = body.hashes().iter().map(|hash| Term::from_field_u64(MARK, *hash));
        let clause = |term| {
            Box::new(ConstScoreQuery::new(Box::new(TermQuery::new(term, IndexRecordOption::Basic)), 1.0))
                as Box<dyn Query>
        };
        self.scores(
            terms
                .filter(|term| self.searcher.doc_freq(term).is_ok_and(|count| count > 0))
                .map(clause)
                .collect(),
        )
    }

    fn scores(&self, clauses: Vec<Box<dyn Query>>) -> Result<HashMap<u64, f64>> {
        scores(&self.searcher, &BooleanQuery::union(clauses)).at(Path::new("the text index"))
    }
}

fn state(dir: &Path, run: &Run) -> Result<String> {
    let files = fs::read_dir(dir).at(dir)?.flatten().map(|file| file.path());
    let mut files: Vec<_> =
        files.filter(|file| file.extension().is_none_or(|ending| ending != "lock")).collect();
    files.sort();
    Ok(format!("{FORMAT} {} {}", run.id, state_of_files(files)?))
}

/// The score of every document that matches, by its key.
fn scores(searcher: &Searcher, query: &dyn Query) -> tantivy::Result<HashMap<u64, f64>> {
    let weight = query.weight(EnableScoring::enabled_from_searcher(searcher))?;
    let mut scores = HashMap::default();
    for segment in searcher.segment_readers() {
        let keys = segment.fast_fields().u64("key")?;
        weight.for_each(segment, &mut |document, score| {
            if !segment.is_deleted(document) {
                scores.extend(keys.first(document).map(|key| (key, f64::from(score))));
            }
        })?;
    }
    Ok(scores)
}

fn searcher(index: &Index) -> tantivy::Result<Searcher> {
    Ok(index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?.searcher())
}

/// The index and its stamp, if it is in our format and passes its checksums.
fn open_whole(dir: &Path) -> tantivy::Result<(Index, Searcher, String)> {
    let index = Index::open_in_dir(dir)?;
    let stamp = index.load_metas()?.payload.unwrap_or_default();
    let is_ours =
        stamp.strip_prefix(FORMAT).is_some_and(|run| run.starts_with(' ')) && index.schema() == schema();
    if !is_ours || !index.validate_checksum()?.is_empty() {
        return Err(TantivyError::InvalidArgument("damaged".into()));
    }
    let searcher = searcher(&index)?;
    Ok((index, searcher, stamp))
}

fn start_afresh(dir: &Path, observer: &dyn Observer) -> Result<Index> {
    let is_missing = fs::read_dir(dir).map_or(true, |mut files| files.next().is_none());
    observer.note(match is_missing {
        true => "the text index is missing; building it",
        false => "the text index is damaged or in another format; rebuilding it",
    });
    if dir.exists() {
        fs::remove_dir_all(dir).at(dir)?;
    }
    create_private_dir(dir)?;
    Index::create_in_dir(dir, schema()).at(dir)
}

fn copy_of(dir: &Path) -> Result<TempDir> {
    let copy = tempfile::tempdir().at(&std::env::temp_dir())?;
    for file in fs::read_dir(dir).into_iter().flatten().flatten() {
        // Not `fs::copy`, which would make the copy read-only too. What cannot be read is rebuilt.
        if let Ok(mut from) = fs::File::open(file.path()) {
            let to = copy.path().join(file.file_name());
            fs::File::create(&to).and_then(|mut to| std::io::copy(&mut from, &mut to)).at(&to)?;
        }
    }
    Ok(copy)
}

/// Adds the documents that are new and removes those that are gone.
fn update(index: &Index, corpus: &Corpus, stamp: &str, observer: &dyn Observer) -> tantivy::Result<()> {
    index.tokenizers().register(SPLITTER, WhitespaceTokenizer::default());
    let kept = scores(&searcher(index)?, &tantivy::query::AllQuery)?;
    let mut wanted = HashSet::default();
    let keyed = corpus.skills.iter().map(|skill| (document_key(skill), skill));
    let new: Vec<_> = keyed.filter(|(key, _)| wanted.insert(*key) && !kept.contains_key(key)).collect();

    let threads = rayon::current_num_threads().min(MOST_WRITER_THREADS).min(new.len() / 1000 + 1);
    let mut writer: IndexWriter =
        index.writer_with_num_threads(threads, threads * WRITER_BYTES_PER_THREAD)?;
    for gone in kept.keys().filter(|key| !wanted.contains(key)) {
        writer.delete_term(Term::from_field_u64(KEY, *gone));
    }
    observer.begin("indexing text", new.len() as u64);
    new.par_iter().try_for_each(|(key, skill)| {
        observer.advance(1);
        writer.add_document(document(*key, skill, &corpus.text(skill).unwrap_or_default())).map(drop)
    })?;
    observer.end();
    let mut commit = writer.prepare_commit()?;
    commit.set_payload(stamp);
    commit.commit()?;
    writer.wait_merging_threads()
}

fn document(key: u64, skill: &SkillRow, skill_md: &str) -> TantivyDocument {
    let mut document = TantivyDocument::new();
    document.add_u64(KEY, key);
    let body = body_of(skill_md);
    Shingles::of(body).hashes().iter().take(MARKS).for_each(|mark| document.add_u64(MARK, *mark));
    let about = format!("{} {}", skill.description.as_deref().unwrap_or_default(), skill.tags.join(" "));
    for (field, text) in [(NAME, name_of(skill)), (DESCRIPTION, &about), (BODY, body)] {
        let mut terms = String::with_capacity(text.len());
        for_each_term(text, |term| terms.extend([term, " "]));
        document.add_text(field, terms);
    }
    document
}
