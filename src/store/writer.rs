//! The one writer of a store. Everything is staged, then moved in with a rename.

use std::fs::{self, Permissions};
use std::ops::Deref;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use tempfile::TempDir;

use super::layout::{EMPTY_RUN, FORMAT_VERSION, LATEST, MANIFEST, Manifest, RUNS, VIEWS_FILE};
use super::run::next_run_id;
use super::soundness::{ADDED, Depth, write_checksums};
use super::views::VIEWS;
use super::{Run, StagedRun, Store, TableWriter, write_table};
use crate::disk::{FileLock, create_private_dir, replace_dir, replace_link, sync_dir, write_atomically};
use crate::model::{
    AtPath, CampaignRow, ChangeRow, CheckRow, ClusterRow, DedupeRow, DependencyRow, DuplicateRow, Error,
    FileRow, FindingRow, LiftRow, Observer, PackageFileRow, PackageFindingRow, PackageRow, Result, RuleRow,
    RunRow, ScoreRow, SkillRow, SourceRow,
};

const LOCK: &str = ".lock";
const STAGING: &str = ".staging";
/// Empty tables, for the views that the latest run has no table for.
const STAND_INS: &str = ".empty";

/// A store, held under its write lock.
pub struct StoreWriter {
    store: Store,
    _lock: FileLock,
}

impl Deref for StoreWriter {
    type Target = Store;

    fn deref(&self) -> &Store {
        &self.store
    }
}

impl StoreWriter {
    /// Opens or creates the store, waiting for any other writer, and clears what a kill left.
    pub fn open(root: &Path, observer: &dyn Observer) -> Result<Self> {
        fs::create_dir_all(root).at_input(root)?;
        refuse_foreign_folder(root)?;
        let lock = FileLock::acquire(&root.join(LOCK), || {
            observer.note(&format!("waiting for another catalog that is writing to {}", root.display()));
        })?;
        let store = Store::open_if_any(root)?.unwrap_or_else(|| Store::at(root));
        let writer = Self { store, _lock: lock };

        let staging = writer.staging_dir();
        // A child of a killed run may still be writing there; what is left goes next time.
        let _ = fs::remove_dir_all(&staging);
        for dir in
            [staging, writer.mirror_dir(), writer.content_dir(), writer.index_dir(), writer.cache_dir()]
        {
            create_private_dir(&dir)?;
        }
        writer.create_missing_tables()?;
        writer.heal_answers(Depth::Glance, observer)?;
        writer.record_latest()?;
        Ok(writer)
    }

    fn staging_dir(&self) -> PathBuf {
        self.root().join(STAGING)
    }

    /// An empty folder on the store's file system, removed when dropped or after a kill.
    pub fn stage(&self) -> Result<TempDir> {
        let staging = self.staging_dir();
        tempfile::Builder::new().permissions(Permissions::from_mode(0o777)).tempdir_in(&staging).at(&staging)
    }

    /// Replaces the folder `target`, such as `dedupe_dir()`, with a staged one in one step.
    pub fn replace(&self, staged: TempDir, target: &Path) -> Result<()> {
        replace_dir(staged.path(), target)
    }

    pub fn stage_run(&self) -> Result<StagedRun> {
        let newest = self.unpruned_runs()?.pop();
        let id = next_run_id(Timestamp::now(), newest.as_ref().map(|run| run.id.as_str()));
        Ok(StagedRun { id, dir: self.stage()? })
    }

    /// Makes a run whose tables are all finished the latest.
    pub fn publish(&self, staged: StagedRun) -> Result<Run> {
        let run = self.run_named(staged.id);
        write_checksums(staged.dir.path())?;
        fs::rename(staged.dir.path(), &run.dir).at(&run.dir)?;
        sync_dir(&self.root().join(RUNS))?;
        self.point_latest_at(&run.id)?;
        self.record_latest()?;
        let placeholder = self.run_named(EMPTY_RUN.into());
        if placeholder.dir.exists() {
            self.remove_run(&placeholder)?;
        }
        Ok(run)
    }

    /// Removes a run in one step, so that no reader finds part of it.
    pub fn remove_run(&self, run: &Run) -> Result<()> {
        fs::rename(&run.dir, self.stage()?.path().join("removed")).at(&run.dir)
    }

    fn point_latest_at(&self, id: &str) -> Result<()> {
        let link = self.root().join(LATEST);
        if link.is_dir() && !link.is_symlink() {
            fs::rename(&link, self.stage()?.path().join("copied")).at(&link)?;
        }
        replace_link(&link, &Path::new(RUNS).join(id))
    }

    /// Brings `store.json` and `views.sql` up to date. The link is what counts.
    pub(super) fn record_latest(&self) -> Result<()> {
        let manifest = Manifest { format_version: FORMAT_VERSION, latest: self.latest()?.map(|run| run.id) };
        let json = serde_json::to_string_pretty(&manifest).at(self.root())? + "\n";
        let views = self.views()?;
        for (name, text) in [(VIEWS_FILE, views.as_str()), (MANIFEST, json.as_str())] {
            let path = self.root().join(name);
            if fs::read(&path).ok().as_deref() != Some(text.as_bytes()) {
                write_atomically(&path, text.as_bytes())?;
            }
        }
        Ok(())
    }

    fn views(&self) -> Result<String> {
        let mut views = VIEWS.to_owned();
        let latest = self.root().join(LATEST);
        for table in ADDED.into_iter().filter(|table| !latest.join(format!("{table}.parquet")).exists()) {
            self.create_if_missing(&self.root().join(STAND_INS), write_empty_run)?;
            for folder in [LATEST, "runs/*"] {
                views = views.replace(
                    &format!("'{folder}/{table}.parquet'"),
                    &format!("'{STAND_INS}/{table}.parquet'"),
                );
            }
        }
        Ok(views)
    }

    pub(super) fn create_missing_tables(&self) -> Result<()> {
        let newest = self.runs()?.pop();
        if newest.is_none() {
            let runs = self.root().join(RUNS);
            fs::create_dir_all(&runs).at(&runs)?;
            self.create_if_missing(&runs.join(EMPTY_RUN), write_empty_run)?;
        }
        if !self.root().join(LATEST).is_dir() {
            self.point_latest_at(&newest.map_or(EMPTY_RUN.into(), |run| run.id))?;
        }
        self.create_missing_reviews()?;
        self.create_if_missing(&self.dedupe_dir(), write_empty_dedupe)?;
        self.create_if_missing(&self.lift_dir(), |dir| {
            write_table::<ScoreRow>(dir, None, &[])?;
            write_table::<LiftRow>(dir, None, &[])
        })?;
        self.lock_triage()?;
        self.create_if_missing(&self.changes_dir(), write_empty_changes)
    }

    fn create_if_missing(&self, target: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        if target.exists() {
            return Ok(());
        }
        // Left by a kill inside `replace_dir` on a file system that cannot swap.
        let previous = target.with_extension("previous");
        if previous.is_dir() {
            return fs::rename(&previous, target).at(target);
        }
        let staged = self.stage()?;
        fill(staged.path())?;
        self.replace(staged, target)
    }
}

fn write_empty_run(dir: &Path) -> Result<()> {
    let run_id = Some(EMPTY_RUN);
    write_table::<RunRow>(dir, run_id, &[])?;
    write_table::<SourceRow>(dir, run_id, &[])?;
    write_table::<RuleRow>(dir, run_id, &[])?;
    write_table::<SkillRow>(dir, run_id, &[])?;
    write_table::<FileRow>(dir, run_id, &[])?;
    write_table::<FindingRow>(dir, run_id, &[])?;
    write_table::<PackageRow>(dir, run_id, &[])?;
    write_table::<PackageFileRow>(dir, run_id, &[])?;
    write_table::<PackageFindingRow>(dir, run_id, &[])?;
    write_table::<DependencyRow>(dir, run_id, &[])?;
    write_table::<CheckRow>(dir, run_id, &[])
}

pub(super) fn write_empty_dedupe(dir: &Path) -> Result<()> {
    write_table::<DedupeRow>(dir, None, &[])?;
    write_table::<CampaignRow>(dir, Some(EMPTY_RUN), &[])?;
    write_table::<DuplicateRow>(dir, Some(EMPTY_RUN), &[])?;
    write_table::<ClusterRow>(dir, Some(EMPTY_RUN), &[])
}

pub(super) fn write_empty_changes(dir: &Path) -> Result<()> {
    TableWriter::<ChangeRow>::create(&dir.join(format!("{EMPTY_RUN}.parquet")), Some(EMPTY_RUN))?.finish()
}

/// A store is only ever made in an empty folder, so that a typing slip cannot litter another.
fn refuse_foreign_folder(root: &Path) -> Result<()> {
    let is_clutter =
        |name: &std::ffi::OsStr| name == "lost+found" || name.as_encoded_bytes().starts_with(b".");
    let has_files = fs::read_dir(root).at_input(root)?.flatten().any(|entry| !is_clutter(&entry.file_name()));
    if has_files && !Store::is_at(root) && !root.join(LOCK).exists() {
        return Err(Error::usage(format!(
            "{}: this folder is not a store and is not empty. Name a new folder with --store",
            root.display()
        )));
    }
    Ok(())
}
