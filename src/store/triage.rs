//! `triage/`: primary data with a lock of its own, so that a decision need not wait for a night.

use std::fs;
use std::path::PathBuf;

use super::table::table_path;
use super::{Store, TableWriter, read_table};
use crate::disk::{FileLock, sync_dir};
use crate::model::{AlarmRow, AtPath, DecisionRow, Result, Table};

impl Store {
    pub fn triage_dir(&self) -> PathBuf {
        self.root().join("triage")
    }

    pub fn triage_path<T: Table>(&self) -> PathBuf {
        table_path::<T>(&self.triage_dir())
    }

    /// Empty in a store from before that table.
    pub fn triage_table<T: Table>(&self) -> Result<Vec<T>> {
        let path = self.triage_path::<T>();
        if path.try_exists().at(&path)? { read_table(&self.triage_dir()) } else { Ok(Vec::new()) }
    }

    /// Waits for whoever else is writing there.
    pub fn lock_triage(&self) -> Result<TriageWriter<'_>> {
        let dir = self.triage_dir();
        fs::create_dir_all(&dir).at(&dir)?;
        let writer = TriageWriter { store: self, _lock: FileLock::acquire(&dir.join(".lock"), || {})? };
        writer.create_if_missing::<AlarmRow>()?;
        writer.create_if_missing::<DecisionRow>()?;
        Ok(writer)
    }
}

pub struct TriageWriter<'a> {
    store: &'a Store,
    _lock: FileLock,
}

impl TriageWriter<'_> {
    /// A reader, or the next writer after a kill, finds the old table or the new one.
    pub fn replace<T: Table>(&self, rows: &[T]) -> Result<()> {
        let (staged, path) = (self.store.triage_dir().join(".next"), self.store.triage_path::<T>());
        let mut table = TableWriter::create(&staged, None)?;
        table.write(rows)?;
        table.finish()?;
        fs::rename(&staged, &path).at(&path)?;
        sync_dir(&self.store.triage_dir())
    }

    fn create_if_missing<T: Table>(&self) -> Result<()> {
        let path = self.store.triage_path::<T>();
        if path.try_exists().at(&path)? { Ok(()) } else { self.replace::<T>(&[]) }
    }
}
