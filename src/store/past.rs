//! What a store remembers beside its runs: which were nights, and what is left of those that went.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::soundness::write_checksums;
use super::{Run, StagedRun, Store, StoreWriter};
use crate::disk::{create_private_dir, sync_dir};
use crate::model::{AtPath, Result};

impl Store {
    fn nights_dir(&self) -> PathBuf {
        self.root().join("nights")
    }

    fn departed_dir(&self) -> PathBuf {
        self.root().join("departed")
    }

    pub(super) fn damaged_dir(&self) -> PathBuf {
        self.root().join("damaged")
    }

    /// The ids of the runs that a night reported. Each is an empty file, which nothing can cut short.
    pub fn nights(&self) -> Result<BTreeSet<String>> {
        ids_in(&self.nights_dir())
    }

    /// Runs that were pruned, oldest first, each with just the skills that the next one lacked.
    pub fn departed_runs(&self) -> Result<Vec<Run>> {
        runs_in(&self.departed_dir())
    }

    /// Runs of which some table is damaged, oldest first. Their other tables may still be of use.
    pub fn damaged_runs(&self) -> Result<Vec<Run>> {
        runs_in(&self.damaged_dir())
    }

    /// The published runs and the damaged ones, oldest first.
    pub fn unpruned_runs(&self) -> Result<Vec<Run>> {
        let mut runs = [self.runs()?, self.damaged_runs()?].concat();
        runs.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(runs)
    }
}

impl StoreWriter {
    pub fn mark_night(&self, run_id: &str) -> Result<()> {
        let dir = self.nights_dir();
        fs::create_dir_all(&dir).and_then(|()| fs::write(dir.join(run_id), "")).at(&dir)?;
        sync_dir(&dir)
    }

    pub fn unmark_night(&self, run_id: &str) -> Result<()> {
        let path = self.nights_dir().join(run_id);
        fs::remove_file(&path).at(&path)
    }

    /// Tables that are to be what is left of `run`.
    pub fn stage_departed(&self, run: &Run) -> Result<StagedRun> {
        Ok(StagedRun { id: run.id.clone(), dir: self.stage()? })
    }

    pub fn keep_departed(&self, staged: StagedRun) -> Result<()> {
        write_checksums(staged.dir.path())?;
        create_private_dir(&self.departed_dir())?;
        self.replace(staged.dir, &self.departed_dir().join(staged.id))
    }
}

fn ids_in(dir: &Path) -> Result<BTreeSet<String>> {
    let entries = match fs::read_dir(dir) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(BTreeSet::new()),
        entries => entries.at(dir)?,
    };
    let names = entries.map(|entry| Ok(entry.at(dir)?.file_name().to_string_lossy().into_owned()));
    let mut ids = names.collect::<Result<BTreeSet<_>>>()?;
    ids.retain(|id| id.starts_with(|c: char| c.is_ascii_digit()));
    Ok(ids)
}

pub(super) fn runs_in(dir: &Path) -> Result<Vec<Run>> {
    Ok(ids_in(dir)?.into_iter().map(|id| Run { dir: dir.join(&id), id }).collect())
}
