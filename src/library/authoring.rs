//! An agent writing its own skills. Every write is staged and must pass `validate` first.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::curate::Ledger;
use super::entry::{LARGEST_TEXT, read_inside};
use super::history::{Action, Event};
use super::install::is_plain_name;
use super::journal::Placement;
use super::leftovers::Leftovers;
use super::{Entry, Validation, Writer, usage};
use crate::disk::confined_relative;
use crate::model::{AtPath, CheckStatus, Error, Result};
use crate::scan::Scanner;
use crate::text::decode;

/// A skill that is not on disk yet.
pub struct Draft {
    pub skill_md: String,
    /// Its other files, by path.
    pub files: BTreeMap<String, String>,
}

pub struct Edit {
    /// SKILL.md if `None`.
    pub file: Option<String>,
    /// Must occur exactly once. If `None`, `new_text` is the whole file.
    pub old_text: Option<String>,
    pub new_text: String,
}

impl Draft {
    pub(super) fn write(&self, dir: &Path) -> Result<()> {
        fs::create_dir(dir).at(dir)?;
        self.files.iter().try_for_each(|(file, text)| write_inside(dir, file, text))?;
        write_inside(dir, "SKILL.md", &self.skill_md)
    }
}

fn write_inside(dir: &Path, file: &str, text: &str) -> Result<()> {
    let is_plain = |relative: &std::path::PathBuf| {
        // A scan passes over git's own folder, and a link could lead anywhere.
        relative.iter().all(|part| part != ".git")
            && !relative.ancestors().any(|part| dir.join(part).is_symlink())
    };
    let relative = confined_relative(file).filter(is_plain);
    let path = dir.join(
        relative.ok_or_else(|| Error::usage(format!("`{file}` is not a plain path inside the skill")))?,
    );
    if text.len() as u64 > LARGEST_TEXT {
        return Err(Error::usage(format!("{file}: larger than the limit of {LARGEST_TEXT} bytes")));
    }
    fs::create_dir_all(path.parent().unwrap_or(dir))
        .and_then(|()| fs::write(&path, text))
        .at_input(Path::new(file))
}

impl Writer<'_> {
    pub fn create(
        &self,
        name: &str,
        category: Option<&str>,
        draft: &Draft,
        scanner: &Scanner,
    ) -> Result<Event> {
        if !is_plain_name(name) || self.find(name)?.is_some() {
            return Err(Error::usage(format!("`{name}` is in use, or cannot be a skill's name")));
        }
        // Without a usage record, the skill would not be the agent's own.
        self.usage()?;
        let (path, staged) = (self.free_path(category, name)?, self.stage(name)?);
        draft.write(&staged)?;
        self.place_if_valid(
            Placement { action: Action::Create, name, path: &path, staged: &staged, locked: None },
            scanner,
        )
    }

    pub fn patch(&self, name: &str, edit: &Edit, scanner: &Scanner) -> Result<Event> {
        let entry = self.own_skill(name)?;
        let staged = self.stage(entry.folder())?;
        self.unpack_snapshot(&self.keep_snapshot(&entry.dir, self.scratch())?, &staged)?;
        Leftovers::of(&staged, None)?.remove_bytecode()?;
        let file = edit.file.clone().unwrap_or_else(|| entry.skill_md.to_string_lossy().into_owned());
        let text = match &edit.old_text {
            None => edit.new_text.clone(),
            Some(old) => {
                let bytes = read_inside(&staged, Path::new(&file)).at_input(Path::new(&file))?;
                let text = decode(&bytes);
                match text.matches(old.as_str()).count() {
                    1 => text.replacen(old, &edit.new_text, 1),
                    count => {
                        return Err(Error::usage(format!(
                            "{file}: old_text must occur once, and occurs {count} times"
                        )));
                    }
                }
            }
        };
        write_inside(&staged, &file, &text)?;
        let (name, path) = (&entry.name, &entry.path);
        self.place_if_valid(
            Placement { action: Action::Patch, name, path, staged: &staged, locked: None },
            scanner,
        )
    }

    pub fn archive_own(&self, name: &str) -> Result<Event> {
        self.archive(&self.own_skill(name)?)
    }

    fn own_skill(&self, name: &str) -> Result<Entry> {
        let entry = self.require(name)?;
        let ledger = Ledger::read(self, self.usage()?.unwrap_or_default())?;
        if ledger.owner(&entry).is_some()
            || !usage::is_by_agent(ledger.record(&entry))
            || entry.parent.is_some()
        {
            return Err(Error::usage(format!(
                "`{name}` was not created by the agent, so the agent may not change it"
            )));
        }
        self.require_unpinned(&entry)?;
        Ok(entry)
    }

    fn place_if_valid(&self, placement: Placement, scanner: &Scanner) -> Result<Event> {
        let validation = Validation::of(scanner, placement.staged)?;
        if validation.status != CheckStatus::Passed {
            return Err(Error::usage(format!(
                "nothing was written: it does not pass validate. {}",
                validation.summary()
            )));
        }
        if Entry::at(placement.staged)?.name != placement.name {
            return Err(Error::usage(format!(
                "nothing was written: its front matter must say `name: {}`",
                placement.name
            )));
        }
        self.place(placement)
    }
}
