//! Evaluation results of every known form, turned into `scores` rows. One file for each form.

mod benchmark_md;
mod benchmarks_json;
mod cell;
mod creator;
mod dates;
mod evaluator;
mod evolution;
mod find;
mod harbor;
mod identity;
mod json;
mod reports;
mod sources;
mod table;
mod text_file;
mod trial;

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::columns::batch_of;
use super::holdings::{Holding, Holdings};
use super::places::place_name;
use super::standing::settle_alone;
use crate::model::{Error, Observer, Result, ScoreRow, Standing};
#[cfg(feature = "internals")]
pub use benchmark_md::parse_benchmark_md;
pub use find::Form;
use find::{Found, Opened, Search};
pub use harbor::ArmFolders;
pub use identity::{IdKind, fingerprint};
use identity::{RowKey, row_key};
use reports::Reports;
use sources::Source;

const BATCH_ROWS: usize = 2048;
/// The skill of results that name none.
const UNNAMED: &str = "unnamed";

/// A file of results, or a folder to search for them.
#[derive(Debug, Clone)]
pub struct Input {
    /// The name of the source that the folder was scanned as. By default, the folder's own.
    pub name: Option<String>,
    pub path: PathBuf,
}

#[derive(Debug, Clone, Default)]
pub struct ImportSettings {
    /// The full score in tables and Harbor rewards.
    pub scale: Option<f64>,
    /// The skill of Harbor's or skill-creator's results that name none.
    pub skill: Option<String>,
    pub arms: ArmFolders,
    /// Delete what the same files put in the store before.
    pub replace: bool,
    /// Whether an input may hold no scores.
    pub allow_empty: bool,
}

#[derive(Debug, Clone, Default, serde::Serialize)]
pub struct ImportTotals {
    /// Files and result folders that were read.
    pub sources: u64,
    /// Those found in a folder that could not be read; each has a warning.
    pub skipped_sources: u64,
    /// Those that a night passed over, because it had read them as they are.
    pub unchanged_sources: u64,
    pub evaluations: u64,
    pub rows: u64,
    /// Rows passed over because another form or copy of their evaluation was read.
    pub duplicate_rows: u64,
    /// Rows in which an arm failed or is missing.
    pub incomplete_rows: u64,
    /// Stored rows that stopped counting, because their file now says otherwise.
    pub superseded_rows: u64,
}

/// What an import brought, in enough detail to tell which stored rows it replaces.
#[derive(Default)]
pub struct Imported {
    pub totals: ImportTotals,
    /// What the files that were read hold.
    pub holdings: Holdings,
    /// The name and canonical path of each of their places.
    pub places: Vec<(String, PathBuf)>,
    /// Stored evaluations that are replaced whole, not row by row.
    pub replaced_whole: HashSet<String>,
    /// Then no row can repeat another.
    pub is_one_plain_table: bool,
    /// The files that the next night need not open, if they stay as they are.
    pub opened: Opened,
}

/// What a store knows of earlier imports.
pub struct History<'a> {
    /// Its canonical path.
    pub store: &'a Path,
    pub scores: Earlier<'a>,
    pub holdings: &'a Holdings,
    /// What the last night opened, if this is a night.
    pub unchanged: Option<&'a Opened>,
}

impl History<'_> {
    fn place_of(&self, canonical: &Path) -> String {
        place_name(self.store, canonical)
    }
}

/// Takes the rows a batch at a time, and may fill in their `skill_id`.
type Sink<'a> = &'a mut dyn FnMut(&mut [ScoreRow]) -> Result<()>;
/// Gives the rows already stored that a filter accepts.
type Earlier<'a> = &'a dyn Fn(&dyn Fn(&ScoreRow) -> bool) -> Result<Vec<ScoreRow>>;

/// Reads scores without a store.
pub fn read_scores(paths: &[PathBuf], scale: Option<f64>, observer: &dyn Observer) -> Result<Vec<ScoreRow>> {
    let inputs: Vec<Input> = paths.iter().map(|path| Input { name: None, path: path.clone() }).collect();
    let settings = ImportSettings { scale, ..ImportSettings::default() };
    let mut scores = Vec::new();
    let history = History {
        store: Path::new("/"),
        scores: &|_| Ok(Vec::new()),
        holdings: &Holdings::default(),
        unchanged: None,
    };
    let imported = import(&inputs, &settings, &history, observer, &mut |rows| {
        scores.extend_from_slice(rows);
        Ok(())
    })?;
    let mut counted = settle_alone(&batch_of(&scores)?, &imported.holdings)?.into_iter();
    scores.retain(|_| counted.next() == Some(true));
    Ok(scores)
}

pub fn import(
    inputs: &[Input],
    settings: &ImportSettings,
    history: &History,
    observer: &dyn Observer,
    sink: Sink,
) -> Result<Imported> {
    if let Some(scale) = settings.scale.filter(|scale| !(scale.is_finite() && *scale > 0.0)) {
        return Err(Error::usage(format!("the scale is {scale}; give the full score, such as 1 or 100")));
    }
    let search = Search::new(history.unchanged, observer);
    let found = search.find_all(inputs, settings.allow_empty)?;
    let sources = sources::read_all(&found, settings, history, observer)?;
    let imported = Imported { opened: search.without_scores(), ..Imported::default() };
    let imported = Collector::new(imported, history, sink).collect(&found, sources, settings, observer)?;
    if imported.totals.rows == 0 && !inputs.is_empty() && !settings.allow_empty {
        let paths: Vec<_> = inputs.iter().map(|input| input.path.display().to_string()).collect();
        return Err(Error::usage(format!("{}: no scores could be read", paths.join(", "))));
    }
    Ok(imported)
}

/// Passes rows on in batches, leaving out those that an earlier source gave.
struct Collector<'a> {
    imported: Imported,
    history: &'a History<'a>,
    holdings: Vec<Holding>,
    /// Each row's key, and the number of the source that gave it.
    keys: HashMap<RowKey, u32>,
    evaluations: HashSet<String>,
    /// Its rows are written over, so that their texts keep their memory.
    batch: Vec<ScoreRow>,
    filled: usize,
    source: u32,
    sink: Sink<'a>,
}

impl<'a> Collector<'a> {
    fn new(imported: Imported, history: &'a History, sink: Sink<'a>) -> Self {
        let (holdings, keys, evaluations, batch) = Default::default();
        Self { imported, history, holdings, keys, evaluations, batch, filled: 0, source: 0, sink }
    }

    fn collect(
        mut self,
        found: &[Found],
        sources: Vec<Source>,
        settings: &ImportSettings,
        observer: &dyn Observer,
    ) -> Result<Imported> {
        let (mut reports, mut harbor, mut tables) = (Reports::default(), Vec::new(), Vec::new());
        let mut iterations = Vec::new();
        for (found, source) in found.iter().zip(sources) {
            let totals = &mut self.imported.totals;
            match source {
                Source::Unreadable => totals.skipped_sources += 1,
                Source::Unchanged => totals.unchanged_sources += 1,
                _ => totals.sources += 1,
            }
            if !matches!(source, Source::Unreadable) {
                self.imported.opened.insert(found.stamp, Some(found.form));
            }
            self.hold(&found.canonical, source.evaluations().iter().map(|rows| name_of(&rows[0])));
            match source {
                Source::OwnReport(rows) => reports.own.extend(rows),
                Source::CollectedReports(rows) => reports.collected.extend(rows),
                Source::EvaluatorTrials(rows) => reports.trials.extend(rows),
                Source::Iteration(rows) => iterations.extend(rows),
                Source::Harbor(trial) => harbor.push(*trial),
                Source::Table(table) => tables.push((&found.canonical, table)),
                Source::Unchanged | Source::Unreadable => {}
            }
        }
        let mut reports = reports.reconcile(self.history.scores, observer)?;
        self.imported.totals.duplicate_rows = reports.duplicate_rows;
        self.imported.replaced_whole = reports.superseded;
        reports.evaluations.extend(iterations);
        for (job, rows) in harbor::pair_jobs(&harbor, settings.skill.as_deref(), observer) {
            self.hold(&job, rows.first().map(name_of));
            reports.evaluations.push(rows);
        }
        self.imported.is_one_plain_table =
            reports.evaluations.is_empty() && matches!(&tables[..], [(_, table)] if !table.is_exported());
        for evaluation in reports.evaluations {
            self.source += 1;
            let counted = |row| ScoreRow { standing: Some(Standing::Counted), ..row };
            evaluation.into_iter().try_for_each(|row| self.push(&counted(row)))?;
        }
        for (path, table) in tables {
            self.source += 1;
            let mut names: HashMap<String, HashSet<String>> = HashMap::default();
            let mut push = |row: &ScoreRow| {
                if !names.get(&row.skill).is_some_and(|ids| ids.contains(&row.evaluation_id)) {
                    names.entry(row.skill.clone()).or_default().insert(row.evaluation_id.clone());
                }
                self.push(row)
            };
            table.emit(&mut push).map_err(Error::usage)?;
            if !table.is_exported() {
                let names =
                    names.iter().flat_map(|(skill, ids)| ids.iter().map(|id| (id.clone(), skill.clone())));
                self.hold(path, names);
            }
        }
        self.flush()?;
        self.imported.totals.evaluations = self.evaluations.len() as u64;
        Ok(Imported { holdings: Holdings::new(self.holdings), ..self.imported })
    }

    /// Notes the evaluations and skills that the file or folder at a canonical path holds.
    fn hold(&mut self, path: &Path, names: impl IntoIterator<Item = (String, String)>) {
        let (place, before) = (self.history.place_of(path), self.holdings.len());
        let holding =
            |(evaluation_id, skill)| Holding { place: place.clone(), evaluation_id, skill, is_current: true };
        self.holdings.extend(names.into_iter().map(holding));
        if self.holdings.len() > before {
            self.imported.places.push((place, path.into()));
        }
    }

    fn push(&mut self, row: &ScoreRow) -> Result<()> {
        let totals = &mut self.imported.totals;
        if !self.imported.is_one_plain_table
            && *self.keys.entry(row_key(row)).or_insert(self.source) != self.source
        {
            totals.duplicate_rows += 1;
            return Ok(());
        }
        totals.rows += 1;
        totals.incomplete_rows += u64::from(row.baseline.is_none() || row.with_skill.is_none());
        if !self.evaluations.contains(&row.evaluation_id) {
            self.evaluations.insert(row.evaluation_id.clone());
        }
        match self.batch.get_mut(self.filled) {
            Some(slot) => slot.copy_from(row),
            None => self.batch.push(row.clone()),
        }
        self.filled += 1;
        if self.filled < BATCH_ROWS { Ok(()) } else { self.flush() }
    }

    fn flush(&mut self) -> Result<()> {
        (self.sink)(&mut self.batch[..std::mem::take(&mut self.filled)])
    }
}

fn name_of(row: &ScoreRow) -> (String, String) {
    (row.evaluation_id.clone(), row.skill.clone())
}
