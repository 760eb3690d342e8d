//! Whether a table is still as it was written.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::panic::catch_unwind;
use std::path::Path;

use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use serde::{Deserialize, Serialize};

use super::Run;
use crate::disk::{file_digest, write_atomically};
use crate::model::{
    AtPath, CheckRow, DependencyRow, FileRow, FindingRow, PackageFileRow, PackageFindingRow, PackageRow,
    Result, RuleRow, RunRow, SkillRow, SourceRow, Table,
};

/// Parquet has no checksum that every reader checks, so a changed byte can read as another value.
const CHECKSUMS: &str = "checksums.json";
/// What it takes to compare a run with a later one.
const COMPARED: [&str; 5] = [RunRow::NAME, RuleRow::NAME, SkillRow::NAME, FileRow::NAME, FindingRow::NAME];
const OTHERS: [&str; 2] = [SourceRow::NAME, CheckRow::NAME];
/// Runs of 0.1.0 lack these.
pub(super) const ADDED: [&str; 4] =
    [PackageRow::NAME, PackageFileRow::NAME, PackageFindingRow::NAME, DependencyRow::NAME];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// Finds a file that is missing or cut short.
    Glance,
    EveryByte,
}

#[derive(Serialize, Deserialize)]
struct Checksum {
    bytes: u64,
    digest: String,
}

/// By file name.
type Checksums = BTreeMap<String, Checksum>;

/// Call it once every table in `dir` is finished.
pub(super) fn write_checksums(dir: &Path) -> Result<()> {
    let mut checksums = Checksums::new();
    for entry in fs::read_dir(dir).at(dir)? {
        let entry = entry.at(dir)?;
        let path = entry.path();
        let (bytes, digest) = (entry.metadata().at(&path)?.len(), file_digest(&path).at(&path)?.to_string());
        checksums.insert(entry.file_name().to_string_lossy().into_owned(), Checksum { bytes, digest });
    }
    let path = dir.join(CHECKSUMS);
    write_atomically(&path, &serde_json::to_vec_pretty(&checksums).at(&path)?)
}

/// For a table with no checksum: whether it can be decoded.
pub(super) fn check_table(path: &Path, depth: Depth) -> Result<()> {
    let decode = || {
        let builder = ParquetRecordBatchReaderBuilder::try_new(File::open(path).at(path)?).at(path)?;
        match depth {
            Depth::Glance => Ok(()),
            Depth::EveryByte => builder.build().at(path)?.try_for_each(|batch| batch.map(drop)).at(path),
        }
    };
    catch_unwind(decode).unwrap_or_else(|_| Err("it cannot be decoded").at(path))
}

impl Checksum {
    fn check(&self, path: &Path, depth: Depth) -> Result<()> {
        let is_sound = fs::metadata(path).at(path)?.len() == self.bytes
            && (depth == Depth::Glance || file_digest(path).at(path)?.to_string() == self.digest);
        if is_sound { Ok(()) } else { Err("it is not as it was written").at(path) }
    }
}

impl Run {
    /// An error names the first table that is damaged.
    pub fn check(&self, depth: Depth) -> Result<()> {
        self.check_tables(COMPARED.iter().chain(&OTHERS), depth)
    }

    /// As [`Self::check`], for just the tables that a later run is compared with.
    pub fn check_comparable(&self) -> Result<()> {
        self.check_tables(COMPARED.iter(), Depth::EveryByte)
    }

    /// As [`Self::check`], for `run` and `skills`.
    pub fn check_skills(&self) -> Result<()> {
        self.check_tables([RunRow::NAME, SkillRow::NAME].iter(), Depth::EveryByte)
    }

    fn check_tables<'a>(&self, tables: impl Iterator<Item = &'a &'a str>, depth: Depth) -> Result<()> {
        let json = fs::read(self.dir.join(CHECKSUMS)).unwrap_or_default();
        let checksums: Checksums = serde_json::from_slice(&json).unwrap_or_default();
        let added = ADDED.into_iter().filter(|table| checksums.contains_key(&format!("{table}.parquet")));
        tables.copied().chain(added).try_for_each(|table| {
            let name = format!("{table}.parquet");
            let path = self.dir.join(&name);
            checksums.get(&name).map_or_else(|| check_table(&path, depth), |sum| sum.check(&path, depth))
        })
    }
}
