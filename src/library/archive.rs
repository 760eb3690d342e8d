//! Moving a skill to `.archive`, and back. Nothing is deleted.

use std::fs;

use super::history::{Action, Event};
use super::leftovers::Leftovers;
use super::{ARCHIVE, Entry, Guard, Library, Return, Writer, is_taken};
use crate::model::{AtPath, Error, Result};

/// Hermes tells a second archived skill of one name by this suffix, and so do we.
const STAMP: &str = "%Y%m%d%H%M%S";
const STAMP_DIGITS: usize = 14;

#[derive(Debug, Clone, serde::Serialize)]
pub struct Archived {
    pub name: String,
    /// Under `.archive`.
    pub folder: String,
    /// Unknown for a skill that another program archived.
    pub archived_at: Option<String>,
    #[serde(skip)]
    event: Option<Event>,
}

fn without_stamp(folder: &str) -> &str {
    let is_stamp = |text: &str| text.len() == STAMP_DIGITS && text.bytes().all(|byte| byte.is_ascii_digit());
    folder.rsplit_once('-').filter(|(_, end)| is_stamp(end)).map_or(folder, |(name, _)| name)
}

impl Library {
    /// Every archived skill, by name, the most recently archived last.
    pub fn archived(&self) -> Result<Vec<Archived>> {
        let dir = self.root.join(ARCHIVE);
        if !dir.exists() {
            return Ok(Vec::new());
        }
        let found = crate::skill::Walk::default().discover(&dir)?.skills.into_iter();
        let mut folders: Vec<(String, String)> = found
            .filter(|skill| skill.parent.is_none())
            .map(Entry::read)
            .map(|entry| (without_stamp(&entry.name).to_owned(), entry.path))
            .collect();
        for link in fs::read_dir(&dir).at(&dir)?.flatten().filter(|item| item.path().is_symlink()) {
            let folder = link.file_name().to_string_lossy().into_owned();
            folders.push((
                self.name_archived_as(&folder)?.unwrap_or_else(|| without_stamp(&folder).into()),
                folder,
            ));
        }
        let mut archived = Vec::new();
        for (name, folder) in folders {
            let last = self
                .history(&name)?
                .events
                .into_iter()
                .rfind(|event| event.archived_as.as_ref() == Some(&folder));
            let event = last.filter(|event| event.action == Action::Archive);
            archived.push(Archived {
                name,
                folder,
                archived_at: event.as_ref().map(|event| event.at.clone()),
                event,
            });
        }
        archived
            .sort_by(|a, b| (&a.name, &a.archived_at, &a.folder).cmp(&(&b.name, &b.archived_at, &b.folder)));
        Ok(archived)
    }
}

impl Writer<'_> {
    pub fn archive(&self, entry: &Entry) -> Result<Event> {
        if let Some(parent) = &entry.parent {
            return Err(Error::usage(format!(
                "`{}` is part of the skill at {parent}. Remove that one",
                entry.name
            )));
        }
        self.require_unpinned(entry)?;
        let (mut folder, mut time) = (entry.folder().to_owned(), jiff::Timestamp::now());
        while is_taken(&self.root.join(ARCHIVE).join(&folder)) {
            folder = format!("{}-{}", entry.folder(), time.strftime(STAMP));
            time += jiff::SignedDuration::from_secs(1);
        }
        self.shift(Action::Archive, &entry.name, &entry.path, &folder, self.lock_file()?.at(&entry.path))
    }

    /// Restores the newest archived skill called `name`, or the one in the archive's folder `from`.
    pub fn restore(&self, name: &str, from: Option<&str>, guard: Guard) -> Result<Return> {
        let mut all = self.archived()?;
        all.retain(|archived| from.is_none_or(|folder| archived.folder == folder));
        let by_name = all.iter().rfind(|archived| archived.name == name);
        let Some(Archived { name, folder, event, .. }) =
            by_name.or_else(|| all.iter().find(|archived| archived.folder == name))
        else {
            let place = self.root.join(ARCHIVE).join(from.unwrap_or_default());
            return Err(Error::usage(format!("no archived skill `{name}` in {}", place.display())));
        };
        let path = event.as_ref().map_or(without_stamp(folder), |event| &event.path);
        let live = self.entries()?.into_iter().find(|entry| entry.name == *name).map(|entry| entry.path);
        if let Some(taken) = live.or(is_taken(&self.inside(path)?).then(|| path.into())) {
            return Err(Error::usage(format!(
                "`{name}` was not restored: the name is in use again, at {taken}. Remove that one first"
            )));
        }
        let locked = event.as_ref().and_then(|event| event.locked.clone());
        let archived = format!("{ARCHIVE}/{folder}");
        let (content, staged) = (self.content_of(&archived, path)?, self.stage(without_stamp(folder))?);
        self.unpack_snapshot(&self.keep_snapshot(&content, self.scratch())?, &staged)?;
        // Bytecode cannot be checked, so it stays behind. What a link leads to is not ours to tidy.
        let is_ours = !self.inside(&archived)?.is_symlink();
        let drop_bytecode =
            |dir| if is_ours { Leftovers::of(dir, locked.as_ref())?.remove_bytecode() } else { Ok(()) };
        drop_bytecode(&staged)?;
        if let Some(refused) = guard.refusal_of_return(self, &staged, name, path, locked.as_ref())? {
            return Ok(refused);
        }
        drop_bytecode(&content)?;
        Ok(Return::Done(self.shift(Action::Restore, name, path, folder, locked)?.into()))
    }
}
