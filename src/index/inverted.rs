//! An index of documents by their words and marks, kept up to date in place. The only user of Tantivy.

use std::fs;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use tantivy::query::{BooleanQuery, BoostQuery, ConstScoreQuery, EnableScoring, Query, TermQuery};
use tantivy::schema::{FAST, Field, INDEXED, IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use tantivy::tokenizer::WhitespaceTokenizer;
use tantivy::{
    DocSet, Index, IndexWriter, ReloadPolicy, Searcher, TERMINATED, TantivyDocument, TantivyError, Term,
};
use tempfile::TempDir;

use super::vectors::lock;
use crate::disk::{create_private_dir, state_of_files};
use crate::model::{AtPath, Observer, Result};
use crate::store::Store;

const SPLITTER: &str = "spaces";
const WRITER_BYTES_PER_THREAD: usize = 48 << 20;
const MOST_WRITER_THREADS: usize = 4;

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

#[derive(Clone, Copy)]
pub(super) struct Layout {
    /// In the store's `index/`.
    pub folder: &'static str,
    /// Covers the schema, the terms and the marks.
    pub format: &'static str,
}

impl Layout {
    /// Holds the state of the index's files when they last passed their checksums.
    fn checked_file(self, store: &Store) -> PathBuf {
        store.index_dir().join(format!("{}-checked", self.folder))
    }
}

pub(super) struct Document {
    pub marks: Vec<u64>,
    /// The terms of its name, description and body, with spaces between.
    pub texts: Option<[String; 3]>,
}

/// Gives the document at a place among the keys.
type Documents<'a> = &'a (dyn Fn(usize) -> Document + Sync);

pub(super) struct Inverted {
    searcher: Searcher,
    _copy: Option<TempDir>,
}

impl Inverted {
    /// The store's index, if it was `made_for` that and none of its files has changed since they were checked.
    pub fn current(store: &Store, layout: Layout, made_for: &str) -> Option<Self> {
        let _lock = lock(&store.index_dir()).ok()?;
        let (dir, stamp) = (store.index_dir().join(layout.folder), format!("{} {made_for}", layout.format));
        if fs::read_to_string(layout.checked_file(store)).ok()? != state(&dir, &stamp).ok()? {
            return None;
        }
        Some(Self { searcher: searcher(&Index::open_in_dir(dir).ok()?).ok()?, _copy: None })
    }

    /// Opens the store's index, after checking it and bringing it up to date with `keys`, which `made_for` names.
    pub fn open(
        store: &Store,
        layout: Layout,
        made_for: &str,
        keys: &[u64],
        documents: Documents,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let (name, kept) = (layout.folder, store.index_dir().join(layout.folder));
        let lock = lock(&store.index_dir());
        // Even Tantivy's readers write a lock file, so a read-only store is searched through a copy.
        let copy = lock.is_err().then(|| copy_of(&kept)).transpose()?;
        let dir = copy.as_ref().map_or(kept.as_path(), TempDir::path);
        let stamp = format!("{} {made_for}", layout.format);
        let updated =
            |index: &Index| update(index, keys, documents, &stamp, observer).and_then(|()| searcher(index));
        let current = open_whole(dir, layout.format).and_then(|(index, searcher, found)| {
            if found == stamp {
                return Ok(searcher);
            }
            observer.note(&format!("the {name} index is stale; bringing it up to date"));
            // This fails on a file that a killed update left, and Tantivy will not write over.
            drop(searcher);
            updated(&index)
        });
        let searcher = match current {
            Ok(searcher) => searcher,
            Err(_) => updated(&start_afresh(dir, name, observer)?).at(dir)?,
        };
        if copy.is_none() {
            let checked = layout.checked_file(store);
            fs::write(&checked, state(dir, &stamp)?).at(&checked)?;
        }
        Ok(Self { searcher, _copy: copy })
    }

    /// The BM25 score of each document that has one of `terms`, brought into 0 to 1. A half
    /// is about what a body earns by holding each term once.
    pub fn search(&self, terms: &[String]) -> Result<HashMap<u64, f64>> {
        let (mut clauses, mut par) = (Vec::<Box<dyn Query>>::new(), 0.0);
        for word in terms {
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

    /// For each document with any of `marks`, how many.
    pub fn count_marks(&self, marks: &[u64]) -> Result<HashMap<u64, f64>> {
        let terms = marks.iter().map(|mark| Term::from_field_u64(MARK, *mark));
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

    /// For each of `marks`, the documents that have it, each as `number_of` gives its key.
    pub fn holders(&self, marks: &[u64], number_of: impl Fn(u64) -> Option<u32>) -> Result<Vec<Vec<u32>>> {
        let mut holders = vec![Vec::new(); marks.len()];
        let in_segment = |segment: &tantivy::SegmentReader| -> tantivy::Result<()> {
            let (keys, index) = (segment.fast_fields().u64("key")?, segment.inverted_index(MARK)?);
            let number = |document| {
                keys.first(document).filter(|_| !segment.is_deleted(document)).and_then(&number_of)
            };
            let numbers: Vec<Option<u32>> = (0..segment.max_doc()).map(number).collect();
            holders.par_iter_mut().zip(marks).try_for_each(|(holders, mark)| {
                let term = Term::from_field_u64(MARK, *mark);
                let Some(mut postings) = index.read_postings(&term, IndexRecordOption::Basic)? else {
                    return Ok(());
                };
                while postings.doc() != TERMINATED {
                    holders.extend(numbers[postings.doc() as usize]);
                    postings.advance();
                }
                Ok(())
            })
        };
        self.searcher.segment_readers().iter().try_for_each(in_segment).at(Path::new("the index"))?;
        Ok(holders)
    }

    fn scores(&self, clauses: Vec<Box<dyn Query>>) -> Result<HashMap<u64, f64>> {
        scores(&self.searcher, &BooleanQuery::union(clauses)).at(Path::new("the index"))
    }
}

fn state(dir: &Path, stamp: &str) -> Result<String> {
    let files = fs::read_dir(dir).at(dir)?.flatten().map(|file| file.path());
    let mut files: Vec<_> =
        files.filter(|file| file.extension().is_none_or(|ending| ending != "lock")).collect();
    files.sort();
    Ok(format!("{stamp} {}", state_of_files(files)?))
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
fn open_whole(dir: &Path, format: &str) -> tantivy::Result<(Index, Searcher, String)> {
    let index = Index::open_in_dir(dir)?;
    let stamp = index.load_metas()?.payload.unwrap_or_default();
    let is_ours =
        stamp.strip_prefix(format).is_some_and(|run| run.starts_with(' ')) && index.schema() == schema();
    if !is_ours || !index.validate_checksum()?.is_empty() {
        return Err(TantivyError::InvalidArgument("damaged".into()));
    }
    let searcher = searcher(&index)?;
    Ok((index, searcher, stamp))
}

fn start_afresh(dir: &Path, name: &str, observer: &dyn Observer) -> Result<Index> {
    let is_missing = fs::read_dir(dir).map_or(true, |mut files| files.next().is_none());
    observer.note(&match is_missing {
        true => format!("the {name} index is missing; building it"),
        false => format!("the {name} index is damaged or in another format; rebuilding it"),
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
fn update(
    index: &Index,
    keys: &[u64],
    documents: Documents,
    stamp: &str,
    observer: &dyn Observer,
) -> tantivy::Result<()> {
    index.tokenizers().register(SPLITTER, WhitespaceTokenizer::default());
    let kept = scores(&searcher(index)?, &tantivy::query::AllQuery)?;
    let mut wanted = HashSet::default();
    let keyed = keys.iter().copied().zip(0..);
    let new: Vec<_> = keyed.filter(|(key, _)| wanted.insert(*key) && !kept.contains_key(key)).collect();

    let threads = rayon::current_num_threads().min(MOST_WRITER_THREADS).min(new.len() / 1000 + 1);
    let mut writer: IndexWriter =
        index.writer_with_num_threads(threads, threads * WRITER_BYTES_PER_THREAD)?;
    for gone in kept.keys().filter(|key| !wanted.contains(key)) {
        writer.delete_term(Term::from_field_u64(KEY, *gone));
    }
    observer.begin("indexing", new.len() as u64);
    new.par_iter().try_for_each(|(key, at)| {
        observer.advance(1);
        writer.add_document(document(*key, documents(*at))).map(drop)
    })?;
    observer.end();
    let mut commit = writer.prepare_commit()?;
    commit.set_payload(stamp);
    commit.commit()?;
    writer.wait_merging_threads()
}

fn document(key: u64, Document { marks, texts }: Document) -> TantivyDocument {
    let mut document = TantivyDocument::new();
    document.add_u64(KEY, key);
    marks.into_iter().for_each(|mark| document.add_u64(MARK, mark));
    for (field, terms) in [NAME, DESCRIPTION, BODY].into_iter().zip(texts.into_iter().flatten()) {
        document.add_text(field, terms);
    }
    document
}
