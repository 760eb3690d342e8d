//! Evaluation results of every known form, turned into `scores` rows. One file for each form.

mod benchmark_md;
mod benchmarks_json;
mod cell;
mod evaluator;
mod evolution;
mod find;
mod harbor;
mod identity;
mod json;
mod reports;
mod table;
mod text_file;
mod trial;

use std::path::PathBuf;

use foldhash::{HashMap, HashSet};

use crate::model::{Error, Observer, Result, ScoreRow};
#[cfg(feature = "internals")]
pub use benchmark_md::parse_benchmark_md;
use find::{Form, Found};
pub use identity::fingerprint;
use identity::{RowKey, row_key};
use reports::Reports;
use table::Table;

const BATCH_ROWS: usize = 8192;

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
    /// Drop what earlier tables of the same name put in the store.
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
    pub evaluations: u64,
    pub rows: u64,
    /// Rows passed over because another form or copy of their evaluation was read.
    pub duplicate_rows: u64,
    /// Rows in which an arm failed or is missing.
    pub incomplete_rows: u64,
}

/// What an import brought, in enough detail to tell which stored rows it replaces.
#[derive(Default)]
pub struct Imported {
    pub totals: ImportTotals,
    /// The sum of the rows' [`fingerprint`]s.
    pub fingerprint: u64,
    /// Each row's key, and the number of the source that gave it.
    keys: HashMap<RowKey, u32>,
    evaluations: HashSet<String>,
    /// Stored evaluations that are replaced whole, not row by row.
    superseded: HashSet<String>,
    table_origins: HashSet<String>,
}

impl Imported {
    pub fn replaces(&self, stored: &ScoreRow) -> bool {
        self.superseded.contains(&stored.evaluation_id)
            || (self.evaluations.contains(&stored.evaluation_id) && self.keys.contains_key(&row_key(stored)))
    }

    /// Whether a stored row came from a table with the name of one that was just read.
    pub fn has_table_of(&self, stored: &ScoreRow) -> bool {
        stored.origin.as_ref().is_some_and(|origin| self.table_origins.contains(origin))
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
    import(&inputs, &settings, &|_| Ok(Vec::new()), observer, &mut |rows| {
        scores.extend_from_slice(rows);
        Ok(())
    })?;
    Ok(scores)
}

pub fn import(
    inputs: &[Input],
    settings: &ImportSettings,
    earlier: Earlier,
    observer: &dyn Observer,
    sink: Sink,
) -> Result<Imported> {
    if let Some(scale) = settings.scale.filter(|scale| !(scale.is_finite() && *scale > 0.0)) {
        return Err(Error::usage(format!("the scale is {scale}; give the full score, such as 1 or 100")));
    }
    let mut sources = Sources::default();
    let mut collector = Collector { imported: Imported::default(), batch: Vec::new(), source: 0, sink };
    let found = find::find_all(inputs, settings.allow_empty, observer)?;
    observer.begin("reading scores", found.len() as u64);
    for found in &found {
        match sources.read(found, settings, observer) {
            Ok(()) => collector.imported.totals.sources += 1,
            Err(error) if found.is_named => return Err(Error::usage(error)),
            Err(error) => {
                observer.warn(&format!("{error}\nIts scores are left out."));
                collector.imported.totals.skipped_sources += 1;
            }
        }
        observer.advance(1);
    }
    observer.end();

    let reports = sources.reports.reconcile(earlier, observer)?;
    collector.imported.totals.duplicate_rows = reports.duplicate_rows;
    collector.imported.superseded = reports.superseded;
    for evaluation in reports.evaluations.into_iter().chain(harbor::pair_jobs(&sources.harbor, observer)) {
        collector.source += 1;
        evaluation.into_iter().try_for_each(|row| collector.push(row))?;
    }
    for table in &sources.tables {
        collector.source += 1;
        collector.imported.table_origins.extend(table.replaceable_origin());
        table.emit(&mut |row| collector.push(row)).map_err(Error::usage)?;
    }
    collector.flush()?;
    let mut imported = collector.imported;
    imported.totals.evaluations = imported.evaluations.len() as u64;
    if imported.totals.rows == 0 && !inputs.is_empty() && !settings.allow_empty {
        let paths: Vec<_> = inputs.iter().map(|input| input.path.display().to_string()).collect();
        return Err(Error::usage(format!("{}: no scores could be read", paths.join(", "))));
    }
    Ok(imported)
}

/// Everything is checked before anything is passed on. Tables may be huge, so they are read again then.
#[derive(Default)]
struct Sources {
    reports: Reports,
    harbor: Vec<harbor::HarborTrial>,
    tables: Vec<Table>,
}

impl Sources {
    fn read(&mut self, found: &Found, settings: &ImportSettings, observer: &dyn Observer) -> Result<()> {
        match found.form {
            Form::BenchmarkMd => self.reports.own.extend(benchmark_md::read(found)?),
            Form::Evolution => self.reports.own.push(evolution::read(found)?),
            Form::BenchmarksJson => self.reports.collected.extend(benchmarks_json::read(found)?),
            Form::EvaluatorAgent => self.reports.trials.extend(evaluator::read(found, observer)?),
            Form::HarborTrial => self.harbor.push(harbor::read(found, settings.scale)?),
            Form::Table(format) => self.tables.push(Table::survey(found, format, settings.scale, observer)?),
        }
        Ok(())
    }
}

/// Passes rows on in batches, leaving out those that an earlier source gave.
struct Collector<'a> {
    imported: Imported,
    batch: Vec<ScoreRow>,
    source: u32,
    sink: Sink<'a>,
}

impl Collector<'_> {
    fn push(&mut self, row: ScoreRow) -> Result<()> {
        let Imported { totals, keys, evaluations, .. } = &mut self.imported;
        if *keys.entry(row_key(&row)).or_insert(self.source) != self.source {
            totals.duplicate_rows += 1;
            return Ok(());
        }
        totals.rows += 1;
        totals.incomplete_rows += u64::from(row.baseline.is_none() || row.with_skill.is_none());
        if !evaluations.contains(&row.evaluation_id) {
            evaluations.insert(row.evaluation_id.clone());
        }
        self.batch.push(row);
        if self.batch.len() < BATCH_ROWS { Ok(()) } else { self.flush() }
    }

    fn flush(&mut self) -> Result<()> {
        (self.sink)(&mut self.batch)?;
        let prints = self.batch.drain(..).map(|row| fingerprint(&row));
        self.imported.fingerprint = prints.fold(self.imported.fingerprint, u64::wrapping_add);
        Ok(())
    }
}
