//! Choosing the runs to compare, and keeping the rows under `changes/`.

use std::fs;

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

/// The newest earlier run that shares a source, so that a one-off scan does not blind the next night.
/// Failing that, the run just before.
pub fn previous_run(store: &Store, run: &Run) -> Result<Option<Run>> {
    let sources = run.row()?.sources;
    let mut earlier = store.runs()?;
    earlier.retain(|other| other.id < run.id);
    for candidate in earlier.iter().rev() {
        if candidate.row()?.sources.iter().any(|source| sources.contains(source)) {
            return Ok(Some(candidate.clone()));
        }
    }
    Ok(earlier.pop())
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

/// The rows kept for a run. They outlive the run that it was compared with.
pub fn recorded_rows(store: &Store, run: &Run) -> Result<Option<Vec<ChangeRow>>> {
    let path = store.changes_path(&run.id);
    path.exists().then(|| TableReader::open(&path)?.rows_where(|_| true)).transpose()
}
