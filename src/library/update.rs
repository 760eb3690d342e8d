//! Fetching an installed skill again: what changed, and the same guard as at first.

use std::path::Path;
use std::time::Duration;

use serde::Serialize;

use super::entry::read_inside;
use super::history::Action;
use super::leftovers::Leftovers;
use super::lock_file::Locked;
use super::tree::{self, FileChanges};
use super::verify::Integrity;
use super::{Arrival, Entry, Installer, Library, Outcome, Package};
use crate::baseline::Whereabouts;
use crate::diff::compare_reports;
use crate::model::{Error, Result, SkillChange};
use crate::text::{decode, looks_binary, redacted_diff};

const DIFF_TIME: Duration = Duration::from_secs(2);
const LONGEST_PATCH: usize = 200_000;

/// An installed skill, as the lock file has it.
pub struct Installed(Locked);

impl Installed {
    pub fn name(&self) -> &str {
        &self.0.key
    }

    /// What fetches it again. Hermes's own entries give that only for GitHub.
    pub fn spec(&self) -> Option<&str> {
        let is_fetchable = self.0.text("digest").is_some() || self.0.text("source") == Some("github");
        self.0.text("identifier").filter(|_| is_fetchable)
    }
}

#[derive(Debug, Serialize)]
pub struct Difference {
    pub files: FileChanges,
    /// A unified diff of the text files, with secrets masked.
    pub patch: String,
    /// The skill, then any nested in it.
    pub changes: Vec<SkillChange>,
}

impl Library {
    /// Every installed skill, or the one called `name`.
    pub fn installed(&self, name: Option<&str>) -> Result<Vec<Installed>> {
        let path = name.map(|name| self.find(name)).transpose()?.flatten().map(|entry| entry.path);
        let is_wanted = |locked: &Locked| {
            name.is_none_or(|name| locked.key == name || Some(locked.path()) == path.as_deref())
        };
        Ok(self.lock_file()?.all().filter(is_wanted).map(Installed).collect())
    }

    /// The skills that no lock file vouches for: the user's own, and those that came some other way.
    pub fn unmanaged(&self) -> Result<Vec<Entry>> {
        let (installed, mut entries) = (self.installed(None)?, self.entries()?);
        entries.retain(|entry| {
            !installed.iter().any(|Installed(locked)| Path::new(&entry.path).starts_with(locked.path()))
        });
        Ok(entries)
    }

    pub fn verify(&self, installed: &Installed) -> super::Verified {
        self.verify_locked(&installed.0)
    }
}

impl Installer<'_> {
    /// Updates every installed skill, or the one called `name`. Skills from one source share one fetch.
    pub fn update_all(
        &self,
        name: Option<&str>,
        obtain: &dyn Fn(&str) -> Result<Package>,
        overwrite: bool,
    ) -> Result<Vec<Arrival>> {
        let (mut installed, mut arrivals) = (self.writer.installed(name)?, Vec::new());
        installed.sort_by(|a, b| a.spec().cmp(&b.spec()));
        for group in installed.chunk_by(|a, b| a.spec() == b.spec()) {
            let package = group[0].spec().map(obtain);
            for skill in group {
                let arrival = match &package {
                    None => {
                        let reason = "another program installed it, from a source that only it can fetch";
                        Ok(Arrival::new(skill.name(), Outcome::Skipped, Some(reason.into())))
                    }
                    Some(Ok(package)) => self.update(skill, package, overwrite),
                    Some(Err(error)) => Err(error.clone()),
                };
                arrivals.push(arrival.unwrap_or_else(|error| Arrival::failed(skill.name(), &error)));
            }
        }
        Ok(arrivals)
    }

    /// With `overwrite`, a skill that was edited since it was installed is replaced too.
    fn update(&self, Installed(locked): &Installed, package: &Package, overwrite: bool) -> Result<Arrival> {
        let stop = |outcome, reason: &str| Ok(Arrival::new(&locked.key, outcome, Some(reason.into())));
        let verified = self.writer.verify_locked(locked);
        if verified.status == Integrity::Missing {
            return stop(Outcome::Skipped, "its folder is gone. `catalog library rollback` brings it back");
        }
        let current = Entry::at(&self.writer.inside(locked.path())?)?;
        let source = upstream(package, locked, &current)?;
        let mut inspected = self.inspect(package, &source.dir, locked.path())?;
        let tidy = Leftovers::of(&current.dir, Some(locked))?.tidy()?;
        let files = FileChanges::between(&tree::manifest(&tidy.dir)?, &tree::manifest(&inspected.entry.dir)?);
        let is_as_installed = inspected.arrival.digest.as_deref() == locked.text("digest");
        let must_clear = overwrite && verified.status != Integrity::Intact;
        if files.is_empty() && (is_as_installed || !verified.is_edited) && !must_clear {
            return Ok(Arrival { outcome: Outcome::Unchanged, reason: None, ..inspected.arrival });
        }
        if is_as_installed && !overwrite {
            return stop(Outcome::Unchanged, "but it was edited here; --overwrite puts the source's back");
        }
        let patch = patch(&tidy.dir, &inspected.entry.dir, &files);
        let before = self.guard.scanner.check_copy_from(
            &tidy.dir,
            &Whereabouts::of_held(&current.dir),
            package.source.as_deref(),
        )?;
        let changes = compare_reports(&before, &inspected.reports);
        inspected.arrival.difference = Some(Difference { files, patch, changes });

        let held = if let Err(pinned) = self.writer.require_unpinned(&current) {
            Some((Outcome::Skipped, pinned.to_string()))
        } else if verified.is_edited && !overwrite {
            Some((
                Outcome::Blocked,
                "it was edited here. --overwrite replaces it, and the history keeps the edit".into(),
            ))
        } else if inspected.entry.name != current.name && inspected.entry.name != locked.key {
            // Under another name it could stand in for a different skill.
            let reason =
                format!("it now calls itself `{}`. Remove it and install it anew", inspected.entry.name);
            Some((Outcome::Blocked, reason))
        } else {
            None
        };
        match held.filter(|_| inspected.arrival.outcome == Outcome::Allowed) {
            Some((outcome, reason)) => Ok(Arrival { outcome, reason: Some(reason), ..inspected.arrival }),
            None => self.admit(inspected, package, &source.path, locked.clone(), Action::Update),
        }
    }
}

/// The skill where it was in the package, else the only one there of its name.
fn upstream(package: &Package, locked: &Locked, current: &Entry) -> Result<Entry> {
    let subpath = locked.text("subpath").unwrap_or(".");
    let root = package.root.canonicalize().unwrap_or_else(|_| package.root.clone());
    let in_place = root.join(subpath).canonicalize().ok().filter(|dir| dir.starts_with(&root));
    if let Some(mut entry) = in_place.and_then(|dir| Entry::at(&dir).ok()) {
        entry.path = subpath.into();
        return Ok(entry);
    }
    let mut namesakes = package.skills()?;
    namesakes.retain(|skill| skill.name == current.name);
    let only = namesakes.pop().filter(|_| namesakes.is_empty());
    only.ok_or_else(|| Error::unfinished(format!("its source no longer has it at {subpath}")))
}

fn patch(before: &Path, after: &Path, files: &FileChanges) -> String {
    let mut patch = String::new();
    for (_, file) in files.marked() {
        if patch.len() > LONGEST_PATCH {
            patch.push_str("(the rest is left out)\n");
            break;
        }
        let [old, new] = [before, after].map(|dir| read_inside(dir, Path::new(file)).unwrap_or_default());
        if looks_binary(&old) || looks_binary(&new) {
            patch += &format!("Binary file {file} differs\n");
            continue;
        }
        let (old_name, new_name) = (format!("a/{file}"), format!("b/{file}"));
        patch += &redacted_diff([&decode(&old), &decode(&new)], [&old_name, &new_name], 2, DIFF_TIME);
    }
    patch
}
