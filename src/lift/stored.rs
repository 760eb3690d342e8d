//! The store's `lift/` folder: adding scores to it, and summarising what it holds.

use std::fs;
use std::path::{Path, PathBuf};

use super::columns::Scores;
use super::holdings::Holdings;
use super::import::{History, Imported, import};
use super::link::Linker;
use super::merge::merge;
use super::parquet_file::ParquetFile;
use super::places::SeenFiles;
use super::standing::{Arrival, counted_rows, settle, settle_alone};
use super::stats::Summariser;
use super::{ClusterBy, ImportSettings, ImportTotals, Input, Settings, kept_grouping};
use crate::model::{AtPath, LiftRow, Observer, Result, ScoreRow};
use crate::store::{Store, StoreWriter, TableReader, TableWriter, write_table};

const SCORES: &str = "scores.parquet";

/// Who asks, which settles what is read and what `lift.parquet` is left holding.
#[derive(Clone, Copy, PartialEq)]
pub enum Asker {
    /// The summary is about the inputs alone. A grouping that was chosen lasts through later nights.
    Analyst { has_chosen: bool },
    /// Reads only the files that have changed. The summary is about the whole store.
    Night,
}

pub struct LiftJob<'a> {
    pub inputs: &'a [Input],
    pub import: ImportSettings,
    /// The rows of each grouping, one after the other, are the summary.
    pub groupings: &'a [Settings],
    pub asker: Asker,
}

#[derive(Debug, Default, serde::Serialize)]
pub struct LiftSummary {
    pub import: ImportTotals,
    pub stored_rows: u64,
    /// The score rows that `lift` is made from, and their skills.
    pub rows: u64,
    pub skills: u64,
    pub linked_skills: u64,
    /// Rows left out because their case has no score in one arm.
    pub unpaired_rows: u64,
    /// Rows left out because they repeat others, or were superseded.
    pub uncounted_rows: u64,
    /// Rows left out because they are of another version of their skill.
    pub other_version_rows: u64,
    pub lift: Vec<LiftRow>,
}

fn scores_path(store: &Store) -> PathBuf {
    store.lift_dir().join(SCORES)
}

fn open(path: &Path) -> Result<ParquetFile> {
    ParquetFile::open(path)?.with_dictionaries()
}

fn summariser(path: &Path, linker: &Linker) -> Result<Summariser> {
    let file = open(path)?;
    let counted = counted_rows(&file)?;
    Summariser::load(Box::new(file), Some(&counted), linker)
}

/// The stored scores that count and that `keep` accepts.
pub fn stored_scores(store: &Store, mut keep: impl FnMut(&ScoreRow) -> bool) -> Result<Vec<ScoreRow>> {
    let path = scores_path(store);
    let mut counted = counted_rows(&open(&path)?)?.into_iter();
    TableReader::open(&path)?.rows_where(|row| counted.next() == Some(true) && keep(row))
}

/// Groups everything that the store holds, and writes nothing.
pub fn summarise_store(store: &Store, settings: &Settings) -> Result<Vec<LiftRow>> {
    let path = scores_path(store);
    let is_empty = open(&path)?.row_count() == 0;
    if is_empty {
        Ok(Vec::new())
    } else {
        summariser(&path, &Linker::of_latest_run(store)?)?.summarise(settings)
    }
}

/// One row for each dimension on which the skill was scored, decided among all skills as `--by skill` does.
pub fn lift_of_skill(store: &Store, skill_id: &str) -> Result<Vec<LiftRow>> {
    let mut rows = summarise_store(store, &Settings::by_skill())?;
    rows.retain(|row| row.skill_id.as_deref() == Some(skill_id));
    Ok(rows)
}

/// Imports, links to the latest run, summarises, and replaces `lift/` in one step.
pub fn update_store(store: &StoreWriter, job: &LiftJob, observer: &dyn Observer) -> Result<LiftSummary> {
    let (scratch, staged) = (store.stage()?, store.stage()?);
    let mut update = Update {
        store,
        job,
        linker: Linker::of_latest_run(store)?,
        holdings: Holdings::read(&store.lift_dir())?,
        seen: SeenFiles::read(store, &scores_path(store)),
        incoming: scratch.path().join("incoming.parquet"),
    };
    let mut imported = update.import(observer)?;
    let has_imported = imported.totals.rows > 0;
    let mut scores = scores_path(store);
    let stored = open(&scores)?;
    if has_imported || !stored.has_column("standing") {
        scores = update.merge(&mut imported)?;
    }
    let mut whole = summariser(&scores, &update.linker)?;
    if !has_imported
        && whole.unlinked_skills().any(|name| update.linker.knows(name))
        && scores == scores_path(store)
    {
        drop(whole);
        scores = update.merge(&mut imported)?;
        whole = summariser(&scores, &update.linker)?;
    }
    let stored_rows = whole.row_count();
    let mut summary = summarise(&whole, job.groupings)?;
    let kept = match job.asker {
        Asker::Analyst { has_chosen } => job.groupings.first().filter(|_| has_chosen).cloned(),
        Asker::Night => kept_grouping::read(&store.lift_dir(), &job.groupings[0]),
    };
    match kept.as_ref().filter(|_| job.asker == Asker::Night) {
        Some(settings) => write_table(staged.path(), None, &whole.summarise(settings)?)?,
        None => write_table(staged.path(), None, &summary.totals.lift)?,
    }
    drop(whole);
    kept_grouping::write(staged.path(), kept.as_ref())?;
    update.holdings.write(staged.path())?;
    link_or_copy(&scores, &staged.path().join(SCORES))?;
    store.replace(staged, &store.lift_dir())?;

    if job.asker != Asker::Night && has_imported && stored.row_count() > 0 {
        let incoming = open(&update.incoming)?;
        let counted = settle_alone(&incoming, &imported.holdings)?;
        summary =
            summarise(&Summariser::load(Box::new(incoming), Some(&counted), &update.linker)?, job.groupings)?;
    }
    update.remember_files(&mut imported)?;
    if let Some(warning) = summary.warning {
        observer.warn(warning);
    }
    Ok(LiftSummary { import: imported.totals, stored_rows, ..summary.totals })
}

struct Summarised {
    totals: LiftSummary,
    warning: Option<&'static str>,
}

fn summarise(scores: &Summariser, groupings: &[Settings]) -> Result<Summarised> {
    let mut totals = LiftSummary::default();
    for settings in groupings {
        let (rows, used) = (scores.summarise(settings)?, scores.used(settings));
        totals = LiftSummary {
            rows: used.rows,
            skills: used.skills,
            linked_skills: used.linked_skills,
            unpaired_rows: rows.iter().map(|row| row.n_unpaired as u64).sum(),
            uncounted_rows: scores.row_count() - used.rows - used.other_version_rows,
            other_version_rows: used.other_version_rows,
            ..totals
        };
        totals.lift.extend(rows);
    }
    let needs_components = groupings.iter().any(|settings| settings.cluster == ClusterBy::Component);
    let warning = (needs_components && scores.lacks_components())
        .then_some("some scores name no component, so each of their skills is a cluster of its own");
    Ok(Summarised { totals, warning })
}

/// Stored tables are never changed in place, so two names may share one.
fn link_or_copy(from: &Path, to: &Path) -> Result<()> {
    let copy = |_| fs::copy(from, to).and_then(|_| fs::File::open(to)?.sync_all());
    fs::hard_link(from, to).or_else(copy).at(to)
}

struct Update<'a> {
    store: &'a Store,
    job: &'a LiftJob<'a>,
    linker: Linker,
    holdings: Holdings,
    seen: SeenFiles,
    /// The imported rows, in a scratch folder.
    incoming: PathBuf,
}

impl Update<'_> {
    fn import(&self, observer: &dyn Observer) -> Result<Imported> {
        let mut writer = TableWriter::create(&self.incoming, None)?;
        let history = History {
            store: &self.store.root().canonicalize().at(self.store.root())?,
            scores: &|keep| stored_scores(self.store, keep),
            holdings: &self.holdings,
            unchanged: (self.job.asker == Asker::Night).then_some(&self.seen.by_night),
        };
        let imported = import(self.job.inputs, &self.job.import, &history, observer, &mut |rows| {
            rows.iter_mut().for_each(|row| _ = self.linker.link(row));
            writer.write(rows)
        })?;
        writer.finish()?;
        Ok(imported)
    }

    /// The file that holds all rows, each with its standing and its link.
    fn merge(&mut self, imported: &mut Imported) -> Result<PathBuf> {
        let path = scores_path(self.store);
        let stored = open(&path)?;
        if stored.row_count() == 0 && imported.is_one_plain_table {
            self.holdings = self.holdings.updated(&imported.holdings, |_| false);
            return Ok(self.incoming.clone());
        }
        let arrival = Arrival {
            earlier: &self.holdings,
            read: &imported.holdings,
            replaced_whole: &imported.replaced_whole,
            has_left: &|place| self.seen.has_left(place),
            replace: self.job.import.replace,
        };
        let settled = settle(Some(&stored), &open(&self.incoming)?, &arrival)?;
        let to = self.incoming.with_file_name("merged.parquet");
        let merged = merge([&path, &self.incoming], &settled.standings, &self.linker, &to)?;
        imported.totals.superseded_rows = merged.superseded_rows;
        self.holdings = self.holdings.updated(&imported.holdings, |held| {
            settled.with_rows.contains(&(held.evaluation_id.clone(), held.skill.clone()))
        });
        Ok(merged.path)
    }

    fn remember_files(mut self, imported: &mut Imported) -> Result<()> {
        imported.places.drain(..).for_each(|(place, path)| self.seen.note(place, &path));
        if self.job.asker == Asker::Night {
            self.seen.by_night = std::mem::take(&mut imported.opened);
        }
        self.seen.write(self.store, &scores_path(self.store))
    }
}
