//! The store's `lift/` folder: adding scores to it, and summarising what it holds.

use std::fs;
use std::path::{Path, PathBuf};

use super::import::{Imported, fingerprint, import};
use super::link::Linker;
use super::stats::Summariser;
use super::{ClusterBy, ImportSettings, ImportTotals, Input, Settings, summarise_rows};
use crate::model::{AtPath, LiftRow, Observer, Result, ScoreRow};
use crate::store::{Store, StoreWriter, TableReader, TableWriter, write_table};

const SCORES: &str = "scores.parquet";

pub struct LiftJob<'a> {
    pub inputs: &'a [Input],
    pub import: ImportSettings,
    /// The rows of each grouping go into `lift.parquet`, one after the other.
    pub groupings: &'a [Settings],
    /// Whether the summary handed back leaves out what the store held already.
    pub reports_inputs_only: bool,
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
    pub lift: Vec<LiftRow>,
}

fn scores_path(store: &Store) -> PathBuf {
    store.lift_dir().join(SCORES)
}

/// The stored scores that `keep` accepts.
pub fn stored_scores(store: &Store, keep: impl FnMut(&ScoreRow) -> bool) -> Result<Vec<ScoreRow>> {
    TableReader::open(&scores_path(store))?.rows_where(keep)
}

/// Groups everything that the store holds, and writes nothing.
pub fn summarise_store(store: &Store, settings: &Settings) -> Result<Vec<LiftRow>> {
    Summariser::of_file(&scores_path(store))?.summarise(settings)
}

/// One row for each dimension on which the skill was scored.
pub fn lift_of_skill(store: &Store, skill_id: &str) -> Result<Vec<LiftRow>> {
    let scores = stored_scores(store, |row| row.skill_id.as_deref() == Some(skill_id))?;
    summarise_rows(&scores, &Settings::by_skill())
}

/// Imports, links to the latest run, summarises, and replaces `lift/` in one step.
pub fn update_store(store: &StoreWriter, job: &LiftJob, observer: &dyn Observer) -> Result<LiftSummary> {
    let (scratch, staged) = (store.stage()?, store.stage()?);
    let merger = Merger { store, linker: Linker::of_latest_run(store)?, scratch: scratch.path() };
    let imported = merger.import(job, observer)?;
    let has_imported = imported.totals.rows > 0;
    let mut scores = if has_imported { merger.merge(&imported, job, observer)? } else { scores_path(store) };
    let mut whole = Summariser::of_file(&scores)?;
    if !has_imported && whole.unlinked_skills().any(|name| merger.linker.knows(name)) {
        drop(whole);
        scores = merger.merge(&imported, job, observer)?;
        whole = Summariser::of_file(&scores)?;
    }
    let stored_rows = whole.row_count();
    let mut summary = summarise(whole, job.groupings)?;
    write_table(staged.path(), None, &summary.lift)?;
    link_or_copy(&scores, &staged.path().join(SCORES))?;
    store.replace(staged, &store.lift_dir())?;

    if job.reports_inputs_only && has_imported && imported.totals.rows < stored_rows {
        summary = summarise(Summariser::of_file(&merger.incoming())?, job.groupings)?;
    }
    if let Some(warning) = summary.warning {
        observer.warn(warning);
    }
    Ok(LiftSummary { import: imported.totals, stored_rows, lift: summary.lift, ..summary.totals })
}

struct Summarised {
    lift: Vec<LiftRow>,
    totals: LiftSummary,
    warning: Option<&'static str>,
}

fn summarise(scores: Summariser, groupings: &[Settings]) -> Result<Summarised> {
    let mut totals = LiftSummary {
        rows: scores.row_count(),
        skills: scores.skill_count(),
        linked_skills: scores.skill_count() - scores.unlinked_skills().count() as u64,
        ..LiftSummary::default()
    };
    let mut lift = Vec::new();
    for settings in groupings {
        let rows = scores.summarise(settings)?;
        totals.unpaired_rows = rows.iter().map(|row| row.n_unpaired as u64).sum();
        lift.extend(rows);
    }
    let needs_components = groupings.iter().any(|settings| settings.cluster == ClusterBy::Component);
    let warning = (needs_components && scores.lacks_components())
        .then_some("some scores name no component, so each of their skills is a cluster of its own");
    Ok(Summarised { lift, totals, warning })
}

/// Stored tables are never changed in place, so two names may share one.
fn link_or_copy(from: &Path, to: &Path) -> Result<()> {
    let copy = |_| fs::copy(from, to).and_then(|_| fs::File::open(to)?.sync_all());
    fs::hard_link(from, to).or_else(copy).at(to)
}

/// Joins new scores to stored ones through files, so that neither set has to fit in memory.
struct Merger<'a> {
    store: &'a Store,
    linker: Linker,
    scratch: &'a Path,
}

impl Merger<'_> {
    fn incoming(&self) -> PathBuf {
        self.scratch.join("incoming.parquet")
    }

    fn import(&self, job: &LiftJob, observer: &dyn Observer) -> Result<Imported> {
        let mut writer = TableWriter::create(&self.incoming(), None)?;
        let earlier = |keep: &dyn Fn(&ScoreRow) -> bool| stored_scores(self.store, keep);
        let imported = import(job.inputs, &job.import, &earlier, observer, &mut |rows| {
            rows.iter_mut().for_each(|row| _ = self.linker.link(row));
            writer.write(rows)
        })?;
        writer.finish()?;
        Ok(imported)
    }

    /// The file that holds the stored rows which still stand, and then the imported ones.
    fn merge(&self, imported: &Imported, job: &LiftJob, observer: &dyn Observer) -> Result<PathBuf> {
        let merged = self.scratch.join("merged.parquet");
        let mut writer = TableWriter::<ScoreRow>::create(&merged, None)?;
        let (mut kept, mut replaced_fingerprint, mut has_new_links) = (0, 0u64, false);
        let mut reused_origin = None;
        for batch in TableReader::<ScoreRow>::open(&scores_path(self.store))? {
            let mut rows = batch?;
            rows.retain(|row| {
                let is_from_same_table = imported.has_table_of(row);
                let is_replaced = imported.replaces(row) || (job.import.replace && is_from_same_table);
                if is_replaced {
                    replaced_fingerprint = replaced_fingerprint.wrapping_add(fingerprint(row));
                } else if is_from_same_table && reused_origin.is_none() {
                    reused_origin = row.origin.clone();
                }
                !is_replaced
            });
            rows.iter_mut().for_each(|row| has_new_links |= self.linker.link(row));
            kept += rows.len();
            writer.write(&rows)?;
        }
        if replaced_fingerprint == imported.fingerprint && !has_new_links {
            return Ok(scores_path(self.store));
        }
        if let Some(origin) = reused_origin {
            observer.warn(&format!(
                "the store keeps other scores from an earlier {origin}; if this file corrects that one, \
                 import it with --replace"
            ));
        }
        if kept == 0 {
            return Ok(self.incoming());
        }
        for batch in TableReader::open(&self.incoming())? {
            writer.write(&batch?)?;
        }
        writer.finish()?;
        Ok(merged)
    }
}
