//! The one way that a skill's folder changes.
//!
//! A change is a single rename. Before it, both versions are saved and the intent is written down;
//! after it, the lock file, the usage record and the history are brought in line. The next writer
//! finishes or drops whatever a kill left half done.

use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::history::{Action, Event};
use super::json_file::{self, FORMAT_VERSION};
use super::lock_file::Locked;
use super::{ARCHIVE, Library, is_taken, now, tree, usage};
use crate::disk::{FileLock, create_private_dir, remove_tree, replace_dir, sync_dir};
use crate::model::{AtPath, Error, Observer, Result};
use crate::skill::{folder_digest, portable_path};

/// A library, held under its write lock.
pub struct Writer<'a> {
    library: &'a Library,
    pub(super) observer: &'a dyn Observer,
    scratch: PathBuf,
    _lock: FileLock,
}

impl Deref for Writer<'_> {
    type Target = Library;

    fn deref(&self) -> &Library {
        self.library
    }
}

impl Drop for Writer<'_> {
    fn drop(&mut self) {
        // An unfinished change is the next writer's to settle, and so is a failure here.
        if !self.pending_path().exists() {
            let _ = remove_tree(&self.scratch);
        }
    }
}

/// A staged folder that is to become the skill at `path`.
pub(super) struct Placement<'a> {
    pub action: Action,
    pub name: &'a str,
    pub path: &'a str,
    pub staged: &'a Path,
    pub locked: Option<Locked>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Intent {
    format_version: u32,
    name: String,
    /// From the library's root.
    from: String,
    to: String,
    event: Event,
}

type Step<'a> = fn(&Writer<'a>, &Intent) -> Result<()>;

impl Library {
    fn pending_path(&self) -> PathBuf {
        self.own_dir().join("pending.json")
    }

    /// Takes the write lock, waiting for any other writer, and settles what a kill left.
    pub fn writer<'a>(&'a self, observer: &'a dyn Observer) -> Result<Writer<'a>> {
        let own = self.own_dir();
        fs::create_dir_all(&own).at(&own)?;
        let lock = FileLock::acquire(&own.join("lock"), || {
            observer.note(&format!("waiting for another catalog that is writing to {}", self.root.display()));
        })?;
        let writer =
            Writer { library: self, observer, scratch: self.hub().join("quarantine/.catalog"), _lock: lock };
        writer.recover()?;
        remove_tree(&writer.scratch).at(&writer.scratch)?;
        create_private_dir(&writer.scratch)?;
        Ok(writer)
    }

    /// Settles an interrupted change, if there is one, so that the records can be believed.
    pub fn settle(&self, observer: &dyn Observer) -> Result<()> {
        if self.pending_path().exists() { self.writer(observer).map(drop) } else { Ok(()) }
    }
}

impl<'a> Writer<'a> {
    const BEFORE: [Step<'a>; 2] = [Self::write_intent, Self::rename];
    /// Each of these may be run twice.
    const AFTER: [Step<'a>; 4] =
        [Self::record_lock, Self::record_history, Self::record_usage, Self::clear_intent];

    pub(super) fn scratch(&self) -> &Path {
        &self.scratch
    }

    /// A path in quarantine, called `name`, where nothing is yet.
    pub(super) fn stage(&self, name: &str) -> Result<PathBuf> {
        Ok(tempfile::tempdir_in(&self.scratch).at(&self.scratch)?.keep().join(name))
    }

    pub(super) fn place(&self, placement: Placement) -> Result<Event> {
        self.commit(self.intend_placement(placement)?)
    }

    fn intend_placement(
        &self,
        Placement { action, name, path, staged, locked }: Placement,
    ) -> Result<Intent> {
        let target = self.inside(path)?;
        if target.is_symlink() {
            return Err(Error::usage(format!(
                "{path} is a link to a folder elsewhere. Change the skill there"
            )));
        }
        if is_taken(&target) {
            self.keep_as_found(name, path, &target)?;
        }
        tree::sync(staged)?;
        let event = self.event(name, action, path, staged, locked)?;
        let from = portable_path(staged.strip_prefix(&self.root).at(staged)?);
        Ok(Intent { format_version: FORMAT_VERSION, name: name.into(), from, to: path.into(), event })
    }

    /// Moves the skill at `path` to `.archive/<folder>`, or back.
    pub(super) fn shift(
        &self,
        action: Action,
        name: &str,
        path: &str,
        folder: &str,
        locked: Option<Locked>,
    ) -> Result<Event> {
        self.commit(self.intend_shift(action, name, path, folder, locked)?)
    }

    fn intend_shift(
        &self,
        action: Action,
        name: &str,
        path: &str,
        folder: &str,
        locked: Option<Locked>,
    ) -> Result<Intent> {
        let (live, archived) = (path.to_owned(), format!("{ARCHIVE}/{folder}"));
        let (from, to) = if action == Action::Archive { (live, archived) } else { (archived, live) };
        let content = self.content_of(&from, path)?;
        let event =
            Event { archived_as: Some(folder.into()), ..self.event(name, action, path, &content, locked)? };
        Ok(Intent { format_version: FORMAT_VERSION, name: name.into(), from, to, event })
    }

    /// The folder at `place`. A relative link leads to its skill only from the skill's own `path`.
    pub(super) fn content_of(&self, place: &str, path: &str) -> Result<PathBuf> {
        let content = self.inside(place)?;
        match fs::read_link(&content) {
            Ok(target) => Ok(self.inside(path)?.with_file_name(target)),
            Err(_) => Ok(content),
        }
    }

    fn commit(&self, intent: Intent) -> Result<Event> {
        // Found out after the rename, a lock file that cannot be read would block every later change.
        self.lock_file()?;
        self.recover()?;
        Self::BEFORE.iter().chain(&Self::AFTER).try_for_each(|step| step(self, &intent))?;
        if let Some(locked) = &intent.event.locked {
            self.audit(intent.event.action.as_str(), &intent.name, &locked.fields)?;
        }
        Ok(intent.event)
    }

    fn event(
        &self,
        name: &str,
        action: Action,
        path: &str,
        dir: &Path,
        locked: Option<Locked>,
    ) -> Result<Event> {
        Ok(Event {
            version: self.history(name)?.events.len() + 1,
            action,
            at: now(),
            path: path.into(),
            // A folder that has lost its SKILL.md has no digest, but its other files are still kept.
            digest: folder_digest(dir).unwrap_or_default(),
            archived_as: None,
            snapshot: self.keep_snapshot(dir, &self.scratch)?,
            locked,
        })
    }

    /// Makes the folder as it is now a version, unless it already is the newest one.
    fn keep_as_found(&self, name: &str, path: &str, dir: &Path) -> Result<()> {
        let mut history = self.history(name)?;
        let found = self.event(name, Action::Found, path, dir, self.lock_file()?.at(path))?;
        if history.events.last().is_some_and(|last| last.snapshot == found.snapshot && last.path == path) {
            return Ok(());
        }
        history.events.push(found);
        self.save_history(&history)
    }

    fn recover(&self) -> Result<()> {
        let Some(intent) = json_file::read_own::<Intent>(&self.pending_path())? else { return Ok(()) };
        let (from, to) = (self.inside(&intent.from)?, self.inside(&intent.to)?);
        // Left by a kill inside `replace_dir` on a file system that cannot swap.
        let previous = to.with_extension("previous");
        if !is_taken(&to) && previous.is_dir() {
            fs::rename(&previous, &to).at(&to)?;
        }
        // After a swap, `from` holds the old version.
        let still_to_move = is_taken(&from)
            && (intent.event.archived_as.is_some()
                || self.keep_snapshot(&from, &self.own_dir())? == intent.event.snapshot);
        if still_to_move || !is_taken(&to) {
            return self.clear_intent(&intent);
        }
        self.observer.note(&format!("finishing an interrupted {} of {}", intent.event.action, intent.name));
        Self::AFTER.iter().try_for_each(|step| step(self, &intent))
    }

    fn write_intent(&self, intent: &Intent) -> Result<()> {
        json_file::write(&self.pending_path(), intent)
    }

    fn rename(&self, intent: &Intent) -> Result<()> {
        let (from, to) = (self.inside(&intent.from)?, self.inside(&intent.to)?);
        let folder = to.parent().unwrap_or(&self.root);
        fs::create_dir_all(folder).at(folder)?;
        if intent.event.archived_as.is_none() {
            return replace_dir(&from, &to);
        }
        fs::rename(&from, &to).at(&from)?;
        sync_dir(folder)
    }

    fn record_lock(&self, Intent { event, .. }: &Intent) -> Result<()> {
        self.set_locked(&event.path, event.locked.as_ref().filter(|_| event.action != Action::Archive))
    }

    fn record_history(&self, intent: &Intent) -> Result<()> {
        let mut history = self.history(&intent.name)?;
        if history.events.contains(&intent.event) {
            return Ok(());
        }
        history.events.push(intent.event.clone());
        self.save_history(&history)
    }

    fn record_usage(&self, Intent { name, event, .. }: &Intent) -> Result<()> {
        let is_archive = event.action == Action::Archive;
        self.suppress_bundled(name, is_archive)?;
        let recorded = self.edit_usage(|records| match event.action {
            Action::Create => {
                records.shift_remove(name);
                let record = usage::record(records, name);
                (record["created_by"], record["created_at"]) = ("agent".into(), event.at.as_str().into());
            }
            Action::Patch => usage::note(records, name, usage::PATCH),
            // A record that we made up would one day read as disuse.
            _ if !records.contains_key(name) => {}
            action => {
                let record = usage::record(records, name);
                record["state"] = if is_archive { "archived" } else { "active" }.into();
                record["archived_at"] = is_archive.then_some(event.at.as_str()).into();
                if !is_archive && action != Action::Update {
                    record[usage::RETURNED_AT] = event.at.as_str().into();
                }
                if action == Action::Install {
                    record["created_by"] = "installed".into();
                }
            }
        });
        if let Err(error) = recorded {
            self.observer.warn(&format!("the usage record of {name} was not updated: {error}"));
        }
        Ok(())
    }

    fn clear_intent(&self, _: &Intent) -> Result<()> {
        fs::remove_file(self.pending_path()).at(&self.pending_path())
    }
}

#[cfg(test)]
mod tests;
