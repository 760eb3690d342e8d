//! Where things are in a store, and reading them. Writing takes a [`super::StoreWriter`].

use std::fs;
use std::path::{Path, PathBuf};

use super::{Content, Run};
use crate::model::{AtPath, Error, Result};

pub(super) const FORMAT_VERSION: u32 = 1;
pub(super) const MANIFEST: &str = "store.json";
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
        if !path.exists() {
            return Err(Error::usage(format!(
                "{}: no store here. Run `catalog scan PATH` first, or name another with --store",
                root.display()
            )));
        }
        let text = fs::read(&path).at(&path)?;
        let manifest: Manifest = serde_json::from_str(&crate::text::decode(&text)).at(&path)?;
        if manifest.format_version > FORMAT_VERSION {
            return Err(Error::usage(format!(
                "{}: this store has format {}, and this catalog reads up to {FORMAT_VERSION}. \
                 Upgrade catalog, or name another store with --store",
                root.display(),
                manifest.format_version
            )));
        }
        Ok(Self { root: root.into() })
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

    pub fn lift_dir(&self) -> PathBuf {
        self.root.join("lift")
    }

    pub fn changes_dir(&self) -> PathBuf {
        self.root.join("changes")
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
        let dir = self.root.join(RUNS);
        let mut ids = Vec::new();
        for entry in fs::read_dir(&dir).at(&dir)? {
            let id = entry.at(&dir)?.file_name().to_string_lossy().into_owned();
            if id != EMPTY_RUN && id.starts_with(|c: char| c.is_ascii_digit()) {
                ids.push(id);
            }
        }
        ids.sort();
        Ok(ids.into_iter().map(|id| self.run_named(id)).collect())
    }

    pub(super) fn run_named(&self, id: String) -> Run {
        Run { dir: self.root.join(RUNS).join(&id), id }
    }
}
