//! One run's tables: published, or still being written.

use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use tempfile::TempDir;

use super::table::table_path;
use super::{TablePart, TableReader, TableWriter, read_table, write_table};
use crate::model::{AtPath, Result, Row, RunRow, Table};

const ID_FORMAT: &str = "%Y%m%dT%H%M%S%.6fZ";

/// A published run. Its files never change.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Run {
    pub id: String,
    pub dir: PathBuf,
}

impl Run {
    pub fn read<T: Table>(&self) -> Result<Vec<T>> {
        read_table(&self.dir)
    }

    pub fn row(&self) -> Result<RunRow> {
        self.read()?.pop().ok_or("the run has no row").at(&table_path::<RunRow>(&self.dir))
    }

    /// Streams table `T` as rows of `R`, which may be `T` or a row with fewer columns.
    pub fn reader<T: Table, R: Row>(&self) -> Result<TableReader<R>> {
        TableReader::open(&table_path::<T>(&self.dir))
    }

    pub fn reader_of_part<T: Table>(&self, part: TablePart) -> Result<TableReader<T>> {
        TableReader::open_part(&table_path::<T>(&self.dir), part)
    }
}

/// A run that no reader sees until [`super::StoreWriter::publish`]. Dropping it discards it.
pub struct StagedRun {
    pub(super) id: String,
    pub(super) dir: TempDir,
}

impl StagedRun {
    /// For reading its finished tables, as long as this lives.
    pub fn as_run(&self, id: &str) -> Run {
        Run { id: id.into(), dir: self.dir.path().into() }
    }

    pub fn writer<T: Table>(&self) -> Result<TableWriter<T>> {
        TableWriter::create(&table_path::<T>(self.dir.path()), Some(&self.id))
    }

    pub fn write<T: Table>(&self, rows: &[T]) -> Result<()> {
        write_table(self.dir.path(), Some(&self.id), rows)
    }
}

/// An id that sorts after `newest`, even if the clock has been set back.
pub(super) fn next_run_id(now: Timestamp, newest: Option<&str>) -> String {
    let after_newest = newest
        .and_then(|id| id.parse::<Timestamp>().ok())
        .and_then(|time| time.checked_add(SignedDuration::from_micros(1)).ok());
    now.max(after_newest.unwrap_or(now)).strftime(ID_FORMAT).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_keep_their_order_when_the_clock_goes_back() {
        let first = next_run_id("2030-01-02T03:04:05Z".parse().unwrap(), None);
        assert_eq!(first, "20300102T030405.000000Z");
        let second = next_run_id("2029-01-01T00:00:00Z".parse().unwrap(), Some(&first));
        assert_eq!(second, "20300102T030405.000001Z");
    }
}
