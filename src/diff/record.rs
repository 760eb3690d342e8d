//! Choosing the runs to compare, and keeping the rows under `changes/`.

use std::fs;

use super::runs::compare;
use crate::disk::sync_dir;
use crate::model::{AtPath, ChangeRow, Diff, Error, Result};
use crate::store::{Run, Store, StoreWriter, TableReader, TableWriter};

/// A run by its id, the start of its id, or `latest`.
pub fn find_run(store: &Store, name: &str) -> Result<Run> {
    if name == "latest" {
        return store.require_latest();
    }
    let runs = store.runs()?;
    let newest: Vec<&str> = runs.iter().rev().take(5).map(|run| run.id.as_str()).collect();
    match runs.iter().filter(|run| run.id.starts_with(name)).collect::<Vec<_>>()[..] {
        [run] => Ok(run.clone()),
        [] => {
            Err(Error::usage(format!("no run `{name}` in the store. The newest are: {}", newest.join(", "))))
        }
        ref many => {
            Err(Error::usage(format!("`{name}` is the start of {} runs; give more of the id", many.len())))
        }
    }
}

#[derive(Default)]
pub struct Previous {
    pub run: Option<Run>,
    /// The ids of the runs in between that are too damaged to compare with.
    pub passed_over: Vec<String>,
}

/// The newest earlier run that can be read and shares a source, so that neither damage nor a one-off
/// scan blinds the comparison. Failing that, the newest that can be read.
pub fn previous_run(store: &Store, run: &Run) -> Result<Previous> {
    let (sources, mut previous) = (run.row()?.sources, Previous::default());
    for candidate in store.unpruned_runs()?.into_iter().rev().filter(|other| other.id < run.id) {
        if candidate.check_comparable().is_err() {
            previous.passed_over.push(candidate.id);
        } else if candidate.row()?.sources.iter().any(|source| sources.contains(source)) {
            return Ok(Previous { run: Some(candidate), ..previous });
        } else {
            previous.run.get_or_insert(candidate);
        }
    }
    Ok(previous)
}

/// Keeps the rows of a diff that ends at `later`, in place of any kept before.
pub fn record(store: &StoreWriter, later: &Run, diff: &Diff) -> Result<()> {
    let stage = store.stage()?;
    let staged = stage.path().join("changes.parquet");
    let mut writer = TableWriter::create(&staged, Some(&later.id))?;
    writer.write(&diff.rows().cloned().collect::<Vec<_>>())?;
    writer.finish()?;
    let path = store.changes_path(&later.id);
    fs::rename(&staged, &path).at(&path)?;
    sync_dir(&store.changes_dir())
}

/// The rows kept for a run, if they can be read. They outlive the run that it was compared with.
pub fn recorded_rows(store: &Store, run: &Run) -> Option<Vec<ChangeRow>> {
    TableReader::open(&store.changes_path(&run.id)).and_then(|rows| rows.rows_where(|_| true)).ok()
}

/// What a night or `diff` recorded, else a comparison made now. `None` for a first run.
pub fn rows_up_to(store: &Store, run: &Run) -> Result<Option<Vec<ChangeRow>>> {
    if let Some(rows) = recorded_rows(store, run) {
        return Ok(Some(rows));
    }
    let Some(previous) = previous_run(store, run)?.run else { return Ok(None) };
    let diff = compare(store, &previous, run, None)?;
    Ok((!diff.sources.is_empty()).then(|| diff.rows().cloned().collect()))
}
