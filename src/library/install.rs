//! Guarded install: copy into quarantine, scan that copy, and move that copy in.

use std::cell::OnceCell;
use std::path::Path;

use serde::Serialize;
use serde_json::json;

use super::duplicates::{Profile, Resemblance};
use super::guard::Guard;
use super::history::Action;
use super::journal::Placement;
use super::lock_file::Locked;
use super::update::Difference;
use super::{Comparer, Entry, Package, Writer, is_skill, is_taken, now, quarantine, tree, verify};
use crate::model::{Error, FindingRow, Result, SkillReport, Trust, Verdict, labels};

const LONGEST_NAME: usize = 128;

labels! {
    pub enum Outcome {
        Installed = "installed",
        Updated = "updated",
        /// With `--dry-run`.
        Allowed = "allowed",
        Unchanged = "unchanged",
        Skipped = "skipped",
        Blocked = "blocked",
        /// Not checked in full, so neither let in nor found harmful.
        Unproven = "unproven",
        Failed = "failed",
    }
}

/// What became of one skill.
#[derive(Debug, Serialize)]
pub struct Arrival {
    pub name: String,
    pub outcome: Outcome,
    pub reason: Option<String>,
    pub path: Option<String>,
    pub verdict: Option<Verdict>,
    pub trust: Option<Trust>,
    pub digest: Option<String>,
    pub revision: Option<String>,
    /// Those behind a verdict other than `safe`, and the causes of an `incomplete` one.
    pub findings: Vec<FindingRow>,
    pub unchecked: Vec<String>,
    pub resembles: Vec<Resemblance>,
    pub difference: Option<Difference>,
}

impl Arrival {
    pub fn failed(name: &str, error: &Error) -> Self {
        Self::new(name, Outcome::Failed, Some(error.to_string()))
    }

    pub fn new(name: &str, outcome: Outcome, reason: Option<String>) -> Self {
        Self {
            name: name.into(),
            outcome,
            reason,
            path: None,
            verdict: None,
            trust: None,
            digest: None,
            revision: None,
            findings: Vec::new(),
            unchecked: Vec::new(),
            resembles: Vec::new(),
            difference: None,
        }
    }
}

/// A skill in quarantine, scanned.
pub(super) struct Inspected {
    pub entry: Entry,
    pub reports: Vec<SkillReport>,
    pub arrival: Arrival,
}

pub struct Installer<'a> {
    pub(super) writer: &'a Writer<'a>,
    pub(super) guard: Guard<'a>,
    dry_run: bool,
    /// The library's skills, read once however many are installed.
    present: OnceCell<Vec<Profile>>,
}

/// Whether `name` can be one folder's name, and is not one that agents pass over.
pub(super) fn is_plain_name(name: &str) -> bool {
    name.len() <= LONGEST_NAME
        && name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_' | '.'))
}

impl<'a> Installer<'a> {
    pub fn new(writer: &'a Writer<'a>, guard: Guard<'a>, dry_run: bool) -> Self {
        Self { writer, guard, dry_run, present: OnceCell::new() }
    }

    /// Installs `skill`, one of the package's, under `category`.
    pub fn install(
        &mut self,
        package: &Package,
        skill: &Entry,
        category: Option<&str>,
        comparer: &Comparer,
    ) -> Result<Arrival> {
        let spaced = skill.name.split_whitespace().collect::<Vec<_>>().join("-");
        let names =
            [spaced.as_str(), skill.dir.file_name().and_then(|name| name.to_str()).unwrap_or_default()];
        let folder = names.into_iter().find(|name| is_plain_name(name)).ok_or_else(|| {
            Error::usage(format!("`{}` cannot be a folder's name, so it cannot be installed", skill.name))
        })?;
        let path = self.writer.free_path(category, folder)?;
        let mut inspected = self.inspect(package, &skill.dir, &path)?;

        if self.present.get().is_none() {
            self.present = comparer.profiles(self.writer.entries()?, self.writer.observer).into();
        }
        let present = self.present.get().into_iter().flatten();
        let name = &inspected.entry.name;
        if let Some(namesake) = present.clone().find(|other| other.entry.name == *name) {
            return Err(Error::usage(format!(
                "the library already has a skill `{name}`, at {}",
                namesake.entry.path
            )));
        }
        let new = comparer.profiles(vec![inspected.entry.clone()], self.writer.observer);
        inspected.arrival.resembles = present.filter_map(|other| comparer.compare(&new[0], other)).collect();

        let locked = Locked { key: folder.into(), fields: json!({ "installed_at": now() }) };
        let arrival = self.admit(inspected, package, &skill.path, locked, Action::Install)?;
        if let Some(present) = self.present.get_mut().filter(|_| arrival.outcome == Outcome::Installed) {
            present.extend(new);
        }
        Ok(arrival)
    }

    /// Copies the skill at `source` into quarantine, scans the copy, and applies the trust policy.
    pub(super) fn inspect(&self, package: &Package, source: &Path, path: &str) -> Result<Inspected> {
        let staged = self.writer.stage(path.rsplit('/').next().unwrap_or(path))?;
        quarantine::copy(source, &staged)?;
        let mut entry = Entry::at(&staged)?;
        entry.path = path.into();
        let (mut arrival, reports) = self.guard.judge(
            &staged,
            &package.whereabouts(source),
            &entry.name,
            path,
            (package.trust, package.source.as_deref()),
        )?;
        arrival.revision = package.revision.clone();
        Ok(Inspected { entry, reports, arrival })
    }

    /// Moves an allowed skill in and records it. `subpath` is its place in the package.
    pub(super) fn admit(
        &self,
        inspected: Inspected,
        package: &Package,
        subpath: &str,
        mut locked: Locked,
        action: Action,
    ) -> Result<Arrival> {
        let Inspected { entry, mut arrival, .. } = inspected;
        let manifest = tree::manifest(&entry.dir)?;
        let fields = json!({
            "source": package.kind, "identifier": package.spec, "trust_level": package.trust,
            "scan_verdict": arrival.verdict, "content_hash": verify::hermes_hash(&entry.dir)?,
            "install_path": entry.path, "files": manifest.keys().collect::<Vec<_>>(), "updated_at": now(),
            "origin": package.origin.as_ref().unwrap_or(&package.spec), "subpath": subpath,
            "revision": package.revision, "digest": arrival.digest, "file_digests": manifest,
        });
        if arrival.outcome == Outcome::Allowed && !self.dry_run {
            for (key, value) in fields.as_object().into_iter().flatten() {
                locked.fields[key] = value.clone();
            }
            let (name, path, staged) = (&entry.name, &entry.path, &entry.dir);
            self.writer.place(Placement { action, name, path, staged, locked: Some(locked) })?;
            arrival.outcome = if action == Action::Install { Outcome::Installed } else { Outcome::Updated };
        } else if !self.dry_run {
            self.writer.audit("blocked", &entry.name, &fields)?;
        }
        Ok(arrival)
    }
}

impl Writer<'_> {
    /// The path for a new skill's folder, if nothing is there and it is not inside another skill.
    pub(super) fn free_path(&self, category: Option<&str>, folder: &str) -> Result<String> {
        let path =
            category.map_or(folder.into(), |category| format!("{}/{folder}", category.trim_end_matches('/')));
        if !path.split('/').all(is_plain_name) {
            return Err(Error::usage(format!(
                "`{path}`: a name or category holds only letters, digits, `-`, `_` and `.`"
            )));
        }
        let target = self.inside(&path)?;
        let mut above = target.ancestors().skip(1).take_while(|folder| *folder != self.root());
        if above.any(is_skill) {
            return Err(Error::usage(format!("{path} would be inside another skill")));
        }
        let installed_elsewhere = self.lock_file()?.all().find(|locked| locked.key == folder);
        let mut paths =
            [Some(path.as_str()), installed_elsewhere.as_ref().map(Locked::path)].into_iter().flatten();
        match paths.find(|path| is_taken(&self.root().join(path))) {
            Some(taken) => Err(Error::usage(format!(
                "the library already has {taken}. `catalog library update` refreshes an installed skill, and `remove` archives it"
            ))),
            None => Ok(path.clone()),
        }
    }
}
