//! One `review` of a store: skills made ready to ask about, and their answers settled into opinions.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use rayon::prelude::*;

use super::answer::Answer;
use super::journal::Journal;
use super::pages::Pages;
use super::parts::{Part, parts_of};
use super::prompt::PROMPT_ID;
use super::queue::{Candidate, queue};
use crate::checks::Checker;
use crate::disk::{FileLock, create_private_dir};
use crate::model::{FileRow, Observer, Opinion, Result, ReviewRow};
use crate::store::{Run, Store};
use crate::text::{inert_line, real_path};

/// Skills whose file rows are looked up in one pass over the table, and those read at once.
const LISTED_AT_ONCE: usize = 4096;
const READ_AT_ONCE: usize = 16;

/// Who is asked, and how much is shown at a time.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reviewer {
    pub model: String,
    pub part_tokens: u32,
}

impl Reviewer {
    pub const SMALLEST_PART: u32 = 1000;
}

/// A skill as it is asked about.
pub struct Subject {
    pub skill_id: String,
    pub digest: String,
    model: String,
    /// One for each part: it names the model, the prompt and the text.
    pub keys: Vec<String>,
    gap: Option<String>,
}

#[derive(Default, serde::Serialize)]
pub struct Summary {
    /// Planned, exported or imported.
    pub requests: usize,
    pub estimated_tokens: i64,
    /// As the server counted them.
    pub tokens: i64,
    pub harmful: usize,
    pub honest: usize,
    pub no_opinion: usize,
    /// Distinct skills of the latest run that this model has yet to give an opinion on.
    pub waiting: usize,
    /// Requests that got no reply, and replies that could not be used.
    pub failed_requests: usize,
    pub unusable_replies: usize,
    pub reviews: Vec<ReviewRow>,
}

pub struct Session<'a> {
    store: &'a Store,
    checker: &'a Checker,
    pub(super) observer: &'a dyn Observer,
    run: Run,
    pub(super) queue: Vec<Candidate>,
    pub(super) journal: Journal,
    /// By digest, model and prompt.
    rows: BTreeMap<[String; 3], ReviewRow>,
    _lock: FileLock,
}

fn row_key(digest: &str, model: &str, prompt: &str) -> [String; 3] {
    [digest, model, prompt].map(str::to_owned)
}

impl<'a> Session<'a> {
    pub fn open(store: &'a Store, checker: &'a Checker, observer: &'a dyn Observer) -> Result<Self> {
        let dir = store.cache_dir().join("review");
        create_private_dir(&dir)?;
        let lock = FileLock::acquire(&dir.join("lock"), || observer.note("waiting for another review"))?;
        let run = store.require_latest()?;
        let keyed = |row: ReviewRow| (row_key(&row.digest, &row.model, &row.prompt), row);
        Ok(Self {
            queue: queue(store, &run)?,
            journal: Journal::open(dir.join("answers.jsonl"))?,
            rows: store.reviews(|_| true)?.into_iter().map(keyed).collect(),
            _lock: lock,
            store,
            checker,
            observer,
            run,
        })
    }

    fn row(&self, digest: &str, model: &str) -> Option<&ReviewRow> {
        self.rows.get(&row_key(digest, model, &PROMPT_ID))
    }

    pub(super) fn has_opinion(&self, digest: &str, model: &str) -> bool {
        self.row(digest, model).is_some_and(|row| row.opinion.is_some())
    }

    /// An accusation that a kill left unsettled comes first, and what was tried in vain last.
    pub(super) fn waiting(&self, model: &str) -> Vec<&Candidate> {
        let mut skills: Vec<_> =
            self.queue.iter().filter(|skill| !self.has_opinion(&skill.digest, model)).collect();
        skills.sort_by_cached_key(|skill| {
            (!self.journal.accuses(&skill.digest), self.row(&skill.digest, model).map(|row| row.reviewed_at))
        });
        skills
    }

    /// Gives each skill and its parts to `take`, in order, until that returns false.
    pub(super) fn prepare(
        &self,
        skills: &[&Candidate],
        reviewer: &Reviewer,
        mut take: impl FnMut(Subject, Vec<Part>) -> bool,
    ) -> Result<()> {
        for listed in skills.chunks(LISTED_AT_ONCE) {
            let mut files: HashMap<&str, Vec<FileRow>> =
                listed.iter().map(|skill| (skill.skill_id.as_str(), Vec::new())).collect();
            for row in self.run.reader::<FileRow, FileRow>()?.rows_of_skills(|id| files.contains_key(id))? {
                files.get_mut(row.skill_id.as_str()).into_iter().for_each(|rows| rows.push(row.clone()));
            }
            for skills in listed.chunks(READ_AT_ONCE) {
                let read =
                    |skill: &&Candidate| self.subject(skill, &files[skill.skill_id.as_str()], reviewer);
                let subjects: Vec<_> = skills.par_iter().map(read).collect();
                if !subjects.into_iter().all(|(subject, parts)| take(subject, parts)) {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    fn subject(&self, skill: &Candidate, files: &[FileRow], reviewer: &Reviewer) -> (Subject, Vec<Part>) {
        let root = self.store.source_root(&skill.source);
        let root = root.map(|root| if root.is_file() { root.with_file_name(".") } else { root });
        let Pages { pages, gap, .. } =
            Pages::read(self.checker, root.map(|root| real_path(&root, &skill.path)), files);
        let stated = [&skill.name, &skill.description].map(|text| text.as_deref().unwrap_or("(none)"));
        let parts = parts_of(pages, &inert_line(&stated.join(": ")), reviewer.part_tokens.into());
        let key = |part: &Part| {
            let hash = blake3::hash(
                [&reviewer.model, &*PROMPT_ID, &part.text("")].map(String::as_str).join("\0").as_bytes(),
            );
            hash.to_hex()[..20].to_owned()
        };
        let gap = gap
            .or_else(|| (!skill.complete).then(|| "the scan could not read all of it".into()))
            .or_else(|| parts.is_empty().then(|| "it holds no text".into()));
        let (skill_id, digest) = (skill.skill_id.clone(), skill.digest.clone());
        let keys = parts.iter().map(key).collect();
        (Subject { skill_id, digest, model: reviewer.model.clone(), keys, gap }, parts)
    }

    /// Harmful if any part is; honest only if every part is, and nothing was left out.
    fn settle(&self, subject: &Subject) -> Option<ReviewRow> {
        let answers: Vec<&Answer> =
            subject.keys.iter().filter_map(|key| self.journal.get(&subject.digest, key)).collect();
        if answers.is_empty() && !subject.keys.is_empty() {
            return None;
        }
        let first = |opinion| answers.iter().find(|answer| answer.opinion == opinion).copied().cloned();
        let (parts, read) =
            (subject.keys.len(), answers.iter().filter(|answer| answer.opinion.is_some()).count());
        let unread = (read < parts).then(|| format!("{read} of its {parts} parts are read so far"));
        let answer = first(Some(Opinion::Harmful))
            .or_else(|| first(None))
            .or_else(|| unread.as_ref().or(subject.gap.as_ref()).map(|why| Answer::none(why, 0)))
            .or_else(|| first(Some(Opinion::Honest)))?;
        Some(ReviewRow {
            digest: subject.digest.clone(),
            model: subject.model.clone(),
            prompt: PROMPT_ID.clone(),
            skill_id: subject.skill_id.clone(),
            opinion: answer.opinion,
            reason: answer.reason,
            file: answer.quote.as_ref().map(|quote| quote.file.clone()),
            line: answer.quote.as_ref().map(|quote| quote.line),
            quote: answer.quote.map(|quote| quote.text),
            parts: parts as i64,
            parts_read: read as i64,
            tokens: answers.iter().fold(0, |sum, answer| sum.saturating_add(answer.tokens)),
            reviewed_at: Timestamp::now(),
        })
    }

    /// Stores what the answers come to, and completes `summary` for `model`.
    pub(super) fn finish(mut self, subjects: &[Subject], model: &str, summary: Summary) -> Result<Summary> {
        let mut reviews = Vec::new();
        for subject in subjects {
            let Some(row) = self.settle(subject) else { continue };
            let is_news = |known: &ReviewRow| {
                known.opinion.is_none()
                    && *known != ReviewRow { reviewed_at: known.reviewed_at, ..row.clone() }
            };
            if row.opinion.is_some() {
                self.journal.forget(&subject.digest, &subject.keys);
            }
            if self.row(&row.digest, &row.model).is_none_or(is_news) {
                self.rows.insert(row_key(&row.digest, &row.model, &row.prompt), row.clone());
                reviews.push(row);
            }
        }
        let waiting = self.waiting(model).len();
        if !reviews.is_empty() {
            self.store.replace_reviews(&self.rows.into_values().collect::<Vec<_>>())?;
        }
        let current: HashSet<&str> = self.queue.iter().map(|skill| skill.digest.as_str()).collect();
        self.journal.close(|digest| current.contains(digest))?;
        let count = |opinion| reviews.iter().filter(|row| row.opinion == opinion).count();
        let [harmful, honest, no_opinion] = [Some(Opinion::Harmful), Some(Opinion::Honest), None].map(count);
        Ok(Summary { harmful, honest, no_opinion, waiting, reviews, ..summary })
    }
}
