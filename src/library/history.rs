//! Each skill's versions, and bringing one back.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::journal::Placement;
use super::json_file::{self, FORMAT_VERSION};
use super::leftovers::Leftovers;
use super::lock_file::Locked;
use super::{Entry, Guard, Library, Return, Writer, is_skill};
use crate::model::{Error, Result, labels};

labels! {
    pub enum Action {
        /// The skill as it was found before a change: written by hand, or edited since.
        Found = "found",
        Install = "install",
        Update = "update",
        Create = "create",
        Patch = "patch",
        Archive = "archive",
        Restore = "restore",
        Rollback = "rollback",
    }
}

labels! {
    pub enum Stage {
        Experimental = "experimental",
        Review = "review",
        Verified = "verified",
    }
}

/// Something that happened to a skill, and the skill as it was afterwards.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// Counts from 1.
    pub version: usize,
    pub action: Action,
    pub at: String,
    /// Its place in the library.
    pub path: String,
    pub digest: String,
    /// Its folder under `.archive`.
    pub archived_as: Option<String>,
    pub(super) snapshot: String,
    pub(super) locked: Option<Locked>,
}

impl Event {
    /// What a reply says of it.
    pub fn summary(&self) -> serde_json::Value {
        serde_json::json!({
            "version": self.version, "action": self.action, "at": self.at, "path": self.path,
            "digest": self.digest, "revision": self.revision(), "archived_as": self.archived_as,
        })
    }

    pub fn revision(&self) -> Option<&str> {
        self.locked.as_ref()?.text("revision")
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Promoted {
    pub stage: Stage,
    pub digest: String,
    pub at: String,
}

#[derive(Serialize, Deserialize)]
pub struct History {
    format_version: u32,
    pub name: String,
    pub events: Vec<Event>,
    pub(super) promotions: Vec<Promoted>,
}

impl Library {
    /// A skill's name is not fit to be a file's.
    fn history_path(&self, name: &str) -> PathBuf {
        self.own_dir().join("history").join(format!("{}.json", &blake3::hash(name.as_bytes()).to_hex()[..32]))
    }

    pub fn history(&self, name: &str) -> Result<History> {
        let empty = || History {
            format_version: FORMAT_VERSION,
            name: name.into(),
            events: Vec::new(),
            promotions: Vec::new(),
        };
        Ok(json_file::read_own(&self.history_path(name))?.unwrap_or_else(empty))
    }

    /// The name that a skill's history is under. An edit may have changed the name in its front matter.
    pub fn history_name(&self, name: &str) -> Result<String> {
        let Some(entry) = self.find(name)? else { return Ok(name.into()) };
        let is_renamed = self.history(&entry.name)?.events.is_empty()
            && self.history(entry.folder())?.events.iter().any(|event| event.path == entry.path);
        Ok(if is_renamed { entry.folder().into() } else { entry.name })
    }

    /// The skill that was last archived as `folder`, for a link that cannot be read from the archive.
    pub(super) fn name_archived_as(&self, folder: &str) -> Result<Option<String>> {
        let mut newest = None;
        for file in std::fs::read_dir(self.own_dir().join("history")).into_iter().flatten().flatten() {
            let is_history = file.path().extension().is_some_and(|extension| extension == "json");
            if is_history && let Some(History { name, events, .. }) = json_file::read_own(&file.path())? {
                let last = events.into_iter().rfind(|event| event.archived_as.as_deref() == Some(folder));
                newest = newest.max(last.map(|event| (event.at, name)));
            }
        }
        Ok(newest.map(|(_, name)| name))
    }

    pub(super) fn save_history(&self, history: &History) -> Result<()> {
        json_file::write(&self.history_path(&history.name), history)
    }
}

impl Writer<'_> {
    /// Brings back `version`, by default the newest that differs from the skill as it is.
    /// Gives the version brought back. What it replaces becomes a version too.
    pub fn rollback(&self, name: &str, version: Option<usize>, guard: Guard) -> Result<Return> {
        let live = self.find(name)?;
        let name = &self.history_name(name)?;
        let events = self.history(name)?.events;
        let now = live.as_ref().map(|entry| self.keep_snapshot(&entry.dir, self.scratch())).transpose()?;
        let lock = self.lock_file()?;
        let tidy_digest =
            |entry: &Entry| Leftovers::of(&entry.dir, lock.at(&entry.path).as_ref())?.tidy_digest();
        let tidy_digest = live.as_ref().map(tidy_digest).transpose()?.flatten();
        let differs = |event: &Event| {
            Some(&event.snapshot) != now.as_ref() && Some(&event.digest) != tidy_digest.as_ref()
        };
        let is_here = |event: &Event| live.as_ref().is_none_or(|entry| entry.path == event.path);
        let wanted = events.iter().rev().find(|event| match version {
            Some(version) => event.version == version,
            None => is_here(event) && differs(event),
        });
        let wanted = wanted.ok_or_else(|| match version {
            Some(version) => {
                Error::usage(format!("`{name}` has no version {version}; its history has {}", events.len()))
            }
            None => Error::usage(format!("`{name}` has no earlier version")),
        })?;
        let path = live.as_ref().map_or(&wanted.path, |entry| &entry.path);
        if live.is_none() && is_skill(&self.inside(path)?) {
            return Err(Error::usage(format!("{path} now holds another skill. Remove that one first")));
        }
        let staged = self.stage(path.rsplit('/').next().unwrap_or(path))?;
        self.unpack_snapshot(&wanted.snapshot, &staged)?;
        Leftovers::of(&staged, wanted.locked.as_ref())?.remove_bytecode()?;
        if let Some(refused) = guard.refusal_of_return(self, &staged, name, path, wanted.locked.as_ref())? {
            return Ok(refused);
        }
        let mut locked = wanted.locked.clone();
        if let Some(locked) = locked.as_mut().filter(|locked| locked.fields.is_object()) {
            locked.fields["install_path"] = path.as_str().into();
        }
        self.place(Placement { action: Action::Rollback, name, path, staged: &staged, locked })?;
        Ok(Return::Done(wanted.clone().into()))
    }
}
