//! Where things are in a store, and reading them. Writing takes a [`super::StoreWriter`].

use std::fs;
use std::path::{Path, PathBuf};

use super::past::runs_in;
use super::table::table_path;
use super::{Content, Run, TableReader};
use crate::disk::{read_limited, refuse_newer};
use crate::model::{AtPath, Error, Result, Row, Table};

pub(super) const FORMAT_VERSION: u32 = 1;
pub(super) const MANIFEST: &str = "store.json";
pub(super) const VIEWS_FILE: &str = "views.sql";
const LARGEST_MANIFEST: u64 = 1 << 20;
pub(super) const LATEST: &str = "latest";
pub(super) const RUNS: &str = "runs";
/// Stands in for a run until the first real one, so that `views.sql` loads.
pub(super) const EMPTY_RUN: &str = "0-empty";

#[derive(serde::Serialize, serde::Deserialize)]
pub(super) struct Manifest {
    pub format_version: u32,
    pub latest: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Store {
    root: PathBuf,
}

impl Store {
    /// Opens a store that exists, for reading.
    pub fn open(root: &Path) -> Result<Self> {
        let path = root.join(MANIFEST);
        if !Self::is_at(root) {
            return Err(Error::usage(format!(
                "{}: no store here. Run `catalog scan PATH` first, or name another with --store",
                root.display()
            )));
        }
        // All that it says can be worked out again, so only a newer format stops us.
        let bytes = read_limited(&path, LARGEST_MANIFEST).unwrap_or_default();
        let manifest = serde_json::from_str(&crate::text::decode(&bytes)).unwrap_or_default();
        refuse_newer(&path, &manifest, "format_version", FORMAT_VERSION)?;
        if !root.join(RUNS).is_dir() {
            serde_json::from_value::<Manifest>(manifest).at(&path)?;
        }
        Ok(Self { root: root.into() })
    }

    /// As [`Self::open`], for a command that can do without. A store that is there must open.
    pub fn open_if_any(root: &Path) -> Result<Option<Self>> {
        Self::is_at(root).then(|| Self::open(root)).transpose()
    }

    pub(super) fn is_at(root: &Path) -> bool {
        root.join(MANIFEST).exists() || (root.join(RUNS).is_dir() && root.join(VIEWS_FILE).exists())
    }

    pub(super) fn at(root: &Path) -> Self {
        Self { root: root.into() }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn dedupe_dir(&self) -> PathBuf {
        self.root.join("dedupe")
    }

    /// Streams the last `dedupe`'s table `T` as rows of `R`, which may have fewer columns.
    pub fn dedupe_table<T: Table, R: Row>(&self) -> Result<TableReader<R>> {
        TableReader::open(&table_path::<T>(&self.dedupe_dir()))
    }

    pub fn lift_dir(&self) -> PathBuf {
        self.root.join("lift")
    }

    pub fn changes_dir(&self) -> PathBuf {
        self.root.join("changes")
    }

    pub fn changes_path(&self, run_id: &str) -> PathBuf {
        self.changes_dir().join(format!("{run_id}.parquet"))
    }

    pub fn mirror_dir(&self) -> PathBuf {
        self.root.join("mirror")
    }

    pub fn content_dir(&self) -> PathBuf {
        self.root.join("content")
    }

    pub fn index_dir(&self) -> PathBuf {
        self.root.join("index")
    }

    pub fn cache_dir(&self) -> PathBuf {
        self.root.join("cache")
    }

    /// Every SKILL.md that a run has seen.
    pub fn content(&self) -> Result<Content> {
        Content::open(&self.content_dir())
    }

    /// The `wanted` texts alone, which spares listing the others.
    pub fn content_of(&self, wanted: impl Iterator<Item = crate::model::Digest>) -> Result<Content> {
        Content::open_part(&self.content_dir(), wanted)
    }

    /// The last whole run. Resolve it once per command: a writer may move it.
    pub fn latest(&self) -> Result<Option<Run>> {
        let link = self.root.join(LATEST);
        let id = match fs::read_link(&link) {
            Ok(target) => target.file_name().map(|name| name.to_string_lossy().into_owned()),
            // Some ways of copying a store drop the link or turn it into a folder.
            Err(_) => return Ok(self.runs()?.pop()),
        };
        Ok(id.filter(|id| id != EMPTY_RUN).map(|id| self.run_named(id)))
    }

    /// The last whole run, or an error that says how to make one.
    pub fn require_latest(&self) -> Result<Run> {
        self.latest()?.ok_or_else(|| {
            Error::usage(format!(
                "{}: the store is empty. Run `catalog scan PATH` first",
                self.root.display()
            ))
        })
    }

    /// Every published run, oldest first.
    pub fn runs(&self) -> Result<Vec<Run>> {
        let mut runs = runs_in(&self.root.join(RUNS))?;
        runs.retain(|run| run.id != EMPTY_RUN);
        Ok(runs)
    }

    pub(super) fn run_named(&self, id: String) -> Run {
        Run { dir: self.root.join(RUNS).join(&id), id }
    }
}
