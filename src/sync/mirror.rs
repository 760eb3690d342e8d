//! One source's copy in the store. Each entry of its listing is a folder, replaced in one step,
//! so a failure or a kill leaves every entry either as it was or as it should be.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::Settings;
use super::audit::distrust_damaged;
use super::entry::{Entry, Got, Tally, WHOLE};
use super::ledger::{Held, Ledger, State};
use super::swap::{discard, flush_file_system, swap_in};
use super::tree::is_inside;
use crate::disk::tree_digest;
use crate::model::{AtPath, Error, ErrorKind, Observer, Origin, Pedigrees, Result, SourceRow};
use crate::store::StoreWriter;

const TREE: &str = "tree";
/// After this many failures of the server or the disk in a row, the rest is left for another night.
const MOST_FAILURES_IN_A_ROW: usize = 25;
const NOTE_EVERY: Duration = Duration::from_secs(10);

pub(super) struct Mirror<'a> {
    pub name: &'a str,
    pub dir: PathBuf,
    pub store: &'a StoreWriter,
    pub settings: &'a Settings,
    pub observer: &'a dyn Observer,
    /// Whether a marketplace may send us to private addresses.
    pub allows_private: bool,
    root: PathBuf,
    workers: rayon::ThreadPool,
    ledger: Mutex<Ledger>,
    tally: Mutex<Tally>,
}

pub(super) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The folder to scan in the mirror at `dir`.
pub(super) fn root_of(dir: &Path) -> Option<PathBuf> {
    Some(fs::read_dir(dir.join(TREE)).ok()?.next()?.ok()?.path())
}

/// What the listing says of an entry's skills, and where it is silent, what a fetch found.
fn told_anew<T>(entry: &Entry<T>, mut fetched: Pedigrees) -> Pedigrees {
    if entry.origin.pedigrees.is_empty() && entry.key.is_none() {
        return fetched;
    }
    let mut listed = entry.origin.pedigrees.clone();
    for (path, pedigree) in &mut listed {
        pedigree.owner = pedigree.owner.take().or_else(|| fetched.remove(path)?.owner);
    }
    listed
}

impl<'a> Mirror<'a> {
    pub(super) fn open(
        name: &'a str,
        folder: &str,
        store: &'a StoreWriter,
        settings: &'a Settings,
        observer: &'a dyn Observer,
    ) -> Result<Self> {
        let dir = store.mirror_dir().join(name);
        let mut state = State::read(&dir);
        if state.is_none() && dir.exists() {
            observer.warn(&format!("{name}: the record of its mirror is damaged, so it is fetched anew"));
            discard(store, &dir)?;
        }
        let root = dir.join(TREE).join(folder);
        match root_of(&dir) {
            Some(old) => fs::rename(&old, &root).at(&root)?,
            None => fs::create_dir_all(&root).at(&root)?,
        }
        let suspects = store.damaged_folders().remove(name).unwrap_or_default();
        let damaged = state.as_mut().map_or(0, |state| distrust_damaged(state, &root, &suspects));
        if damaged > 0 {
            observer.warn(&format!(
                "{name}: {damaged} of its mirrored folders are damaged, and are fetched again"
            ));
        }
        let ledger = Mutex::new(Ledger::open(&dir, state)?);
        let workers = rayon::ThreadPoolBuilder::new().num_threads(settings.connections).build().at(&dir)?;
        Ok(Self {
            name,
            dir,
            store,
            settings,
            observer,
            allows_private: false,
            root,
            workers,
            ledger,
            tally: Mutex::default(),
        })
    }

    fn place_of(&self, path: &str) -> PathBuf {
        if path == WHOLE { self.root.clone() } else { self.root.join(path) }
    }

    pub(super) fn held_paths(&self) -> Vec<String> {
        locked(&self.ledger).state.held.keys().cloned().collect()
    }

    /// Whether the copy of this entry is the one that `key` describes.
    pub(super) fn has(&self, path: &str, key: &str) -> bool {
        let is_recorded =
            locked(&self.ledger).state.held.get(path).is_some_and(|held| held.key.as_deref() == Some(key));
        is_recorded && self.place_of(path).is_dir()
    }

    /// A listing that has turned empty is far more often an outage than a mass deletion.
    pub(super) fn require_entries(&self, count: usize) -> Result<()> {
        if count == 0 { Err(Error::unfinished("no skill was found there")) } else { Ok(()) }
    }

    /// Fetches, in parallel, each entry that may have changed. One that fails keeps its last copy.
    pub(super) fn update<T: Sync>(
        &self,
        entries: &[Entry<T>],
        fetch: impl Fn(&Entry<T>, &Path) -> Result<Got> + Sync,
    ) {
        let (failures_in_a_row, done) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let last_note = Mutex::new(Instant::now());
        let update = |entry: &Entry<T>| {
            if entry.key.as_ref().is_some_and(|key| self.has(&entry.path, key)) {
                self.confirm(entry);
            } else if failures_in_a_row.load(Ordering::Relaxed) >= MOST_FAILURES_IN_A_ROW {
                self.fail(&entry.path, "not tried, after too many failures in a row");
            } else if let Err(error) = self.fetch_one(entry, &fetch) {
                failures_in_a_row.fetch_add(usize::from(error.kind() != ErrorKind::Usage), Ordering::Relaxed);
                self.fail(&entry.path, error);
            } else {
                failures_in_a_row.store(0, Ordering::Relaxed);
            }
            let done = done.fetch_add(1, Ordering::Relaxed) + 1;
            let mut last_note = locked(&last_note);
            if last_note.elapsed() > NOTE_EVERY {
                *last_note = Instant::now();
                self.observer.note(&format!("{}: {done} of {}", self.name, entries.len()));
            }
        };
        self.workers.install(|| entries.par_iter().for_each(update));
    }

    pub(super) fn fetch_one<T>(
        &self,
        entry: &Entry<T>,
        fetch: impl FnOnce(&Entry<T>, &Path) -> Result<Got>,
    ) -> Result<()> {
        if entry.path != WHOLE && !is_inside(Path::new(&entry.path)) {
            return Err(Error::usage("its path leaves the mirror"));
        }
        let staged = self.store.stage()?;
        match fetch(entry, staged.path())? {
            Got::Written { key, revision, pedigrees } => {
                let origin = Origin {
                    revision: revision.or(entry.origin.revision.clone()),
                    written: Some(tree_digest(staged.path()).map_err(Error::unfinished)?.to_string()),
                    pedigrees: told_anew(entry, pedigrees),
                    ..entry.origin.clone()
                };
                self.put(&entry.path, staged.path(), Held { key: key.or(entry.key.clone()), origin })?;
            }
            Got::Unchanged => self.confirm(entry),
            Got::Gone => self.remove(&entry.path)?,
            Got::Withheld(reason) => self.withhold(&entry.path, reason),
        }
        Ok(())
    }

    fn put(&self, path: &str, staged: &Path, held: Held) -> Result<()> {
        let target = self.place_of(path);
        // Where letter case is ignored, one entry's path could run through another's link.
        if target.ancestors().skip(1).take_while(|dir| dir.starts_with(&self.root)).any(Path::is_symlink) {
            return Err(Error::usage("its path runs through a link"));
        }
        let mut ledger = locked(&self.ledger);
        ledger.doubt(path)?;
        swap_in(self.store, staged, &target)?;
        locked(&self.tally).downloaded += 1;
        ledger.record(path, held)
    }

    /// The copy stands; what the listing says about it may still be new.
    fn confirm<T>(&self, entry: &Entry<T>) {
        if let Some(held) = locked(&self.ledger).state.held.get_mut(&entry.path) {
            let revision = entry.origin.revision.clone().or(held.origin.revision.take());
            let pedigrees = told_anew(entry, std::mem::take(&mut held.origin.pedigrees));
            held.origin =
                Origin { revision, written: held.origin.written.take(), pedigrees, ..entry.origin.clone() };
        }
    }

    fn mark_stale(&self, path: &str) {
        if let Some(held) = locked(&self.ledger).state.held.get_mut(path) {
            held.origin.stale = true;
        }
    }

    pub(super) fn fail(&self, path: &str, cause: impl ToString) {
        self.mark_stale(path);
        locked(&self.tally).failed.push((path.into(), cause.to_string()));
    }

    /// Marks the held entries under `prefix` that a failure left in doubt, and gives their paths.
    pub(super) fn keep_as_stale(&self, prefix: &str, is_member: impl Fn(&str) -> bool) -> Vec<String> {
        let members: Vec<String> = (locked(&self.ledger).state.held.range(prefix.to_owned()..))
            .map(|(path, _)| path)
            .take_while(|path| path.starts_with(prefix))
            .filter(|path| is_member(path))
            .cloned()
            .collect();
        members.iter().for_each(|path| self.mark_stale(path));
        members
    }

    /// Whether every entry under `prefix` had failed already.
    pub(super) fn is_all_stale(&self, prefix: &str) -> bool {
        let ledger = locked(&self.ledger);
        let members = ledger.state.held.range(prefix.to_owned()..);
        members.take_while(|(path, _)| path.starts_with(prefix)).all(|(_, held)| held.origin.stale)
    }

    /// Before the whole listing is tried again.
    pub(super) fn forget_failures(&self) {
        locked(&self.tally).failed.clear();
    }

    pub(super) fn withhold(&self, path: &str, reason: String) {
        self.mark_stale(path);
        locked(&self.tally).withheld.push((path.into(), reason));
    }

    fn remove(&self, path: &str) -> Result<()> {
        if locked(&self.ledger).state.held.contains_key(path) {
            locked(&self.ledger).doubt(path)?;
            let target = self.place_of(path);
            if target.exists() {
                discard(self.store, &target)?;
            }
            fs::create_dir_all(&self.root).at(&self.root)?;
            locked(&self.ledger).state.held.remove(path);
            locked(&self.tally).removed += 1;
        }
        Ok(())
    }

    /// Removes what is no longer listed. Call it only with a listing that was read whole.
    pub(super) fn keep_only<'p>(&self, listed: impl IntoIterator<Item = &'p str>) -> Result<()> {
        let listed: foldhash::HashSet<&str> = listed.into_iter().collect();
        self.held_paths()
            .iter()
            .filter(|path| !listed.contains(path.as_str()))
            .try_for_each(|path| self.remove(path))
    }

    /// Saves the row that `describe` makes of this sync, and gives it with the tally.
    pub(super) fn finish(
        self,
        describe: impl FnOnce(&State, &Tally) -> SourceRow,
    ) -> Result<(SourceRow, Tally)> {
        let mut tally = std::mem::take(&mut *locked(&self.tally));
        tally.failed.sort();
        tally.withheld.sort();
        let mut ledger = locked(&self.ledger);
        if ledger.has_news() {
            flush_file_system(&self.dir)?;
        }
        let row = describe(&ledger.state, &tally);
        ledger.state.last = Some(row.clone());
        ledger.save()?;
        Ok((row, tally))
    }
}
