//! One run's tables: published, or still being written.

use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use tempfile::TempDir;

use super::table::table_path;
use super::{TablePart, TableReader, TableWriter, read_table, write_table};
use crate::model::{
    AtPath, DependencyRow, PackageFileRow, PackageFindingRow, PackageReport, PackageRow, Result, Row, RunRow,
    Table,
};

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

    /// Whether it has a table that runs of 0.1.0 lack.
    pub fn has<T: Table>(&self) -> bool {
        table_path::<T>(&self.dir).exists()
    }

    /// The rows of such a table that `keep` accepts.
    pub fn rows_if_any<T: Table>(&self, keep: impl FnMut(&T) -> bool) -> Result<Vec<T>> {
        if self.has::<T>() { self.reader::<T, T>()?.rows_where(keep) } else { Ok(Vec::new()) }
    }

    /// All the rows of each package that `keep` accepts.
    pub fn packages(&self, keep: impl FnMut(&PackageRow) -> bool) -> Result<Vec<PackageReport>> {
        let report = |package| PackageReport {
            package,
            findings: Vec::new(),
            files: Vec::new(),
            dependencies: Vec::new(),
        };
        let mut reports: Vec<_> = self.rows_if_any(keep)?.into_iter().map(report).collect();
        let places: foldhash::HashMap<String, usize> =
            reports.iter().enumerate().map(|(at, report)| (report.package.package_id.clone(), at)).collect();
        if places.is_empty() {
            return Ok(reports);
        }
        for row in self.rows_if_any(|row: &PackageFindingRow| places.contains_key(&row.0.skill_id))? {
            reports[places[&row.0.skill_id]].findings.push(row);
        }
        for row in self.rows_if_any(|row: &PackageFileRow| places.contains_key(&row.0.skill_id))? {
            reports[places[&row.0.skill_id]].files.push(row);
        }
        let place_of = |row: &DependencyRow| places.get(row.package_id.as_ref()?).copied();
        for row in self.rows_if_any(|row| place_of(row).is_some())? {
            place_of(&row).into_iter().for_each(|at| reports[at].dependencies.push(row.clone()));
        }
        Ok(reports)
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
