//! The baseline's file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Baseline, Entry, Recorded, Whereabouts};
use crate::disk::{read_limited, refuse_newer, write_output};
use crate::model::{AtPath, FindingRow, Result};
use crate::skill::portable_path;
use crate::text::{decode, inert_json, redact_name, redact_paths_and_logins};

/// 1 holds fingerprints of 0.1.0's excerpts, and names as they were, keys and all.
const FORMAT_VERSION: u32 = 2;
const LARGEST_FILE: u64 = 1 << 30;

#[derive(Serialize, Deserialize)]
struct Stored {
    format_version: u32,
    /// What people added.
    #[serde(flatten)]
    notes: Map<String, Value>,
    findings: Vec<Accepted>,
    /// In these, `skill_id` is a package's id.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    package_findings: Vec<Accepted>,
}

#[derive(Serialize, Deserialize)]
struct Accepted {
    fingerprint: String,
    skill_id: Option<String>,
    /// From the baseline's folder, or else from the current one.
    #[serde(skip_serializing_if = "Option::is_none")]
    folder: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    origin: Option<String>,
    rule: Option<String>,
    file: Option<String>,
    #[serde(flatten)]
    notes: Map<String, Value>,
}

impl Stored {
    fn read(path: &Path) -> Result<Self> {
        let bytes = read_limited(path, LARGEST_FILE).at_input(path)?;
        let foreign = |cause: serde_json::Error| format!("not a file from --write-baseline: {cause}");
        let file = serde_json::from_str(&decode(&bytes)).map_err(foreign).at_input(path)?;
        refuse_newer(path, &file, "format_version", FORMAT_VERSION)?;
        serde_json::from_value(file).map_err(foreign).at_input(path)
    }

    fn keep_additions(&mut self, old: Self) {
        self.notes = old.notes;
        keep_entries(&mut self.findings, old.findings, old.format_version < FORMAT_VERSION);
        keep_entries(&mut self.package_findings, old.package_findings, false);
    }
}

/// Takes over the fields that people added to `old`, and the entries that they wrote or annotated.
fn keep_entries(entries: &mut Vec<Accepted>, old: Vec<Accepted>, has_other_fingerprints: bool) {
    let ids: foldhash::HashSet<_> = entries.iter().map(|entry| entry.skill_id.clone()).collect();
    for entry in old.into_iter().filter(|entry| !entry.notes.is_empty() || entry.rule.is_none()) {
        let is_same = |new: &Accepted| {
            new.fingerprint == entry.fingerprint
                && (new.skill_id == entry.skill_id || !ids.contains(&entry.skill_id))
        };
        let is_migrated = |new: &Accepted| {
            has_other_fingerprints
                && new.notes.is_empty()
                && (&new.skill_id, &new.rule, &new.file) == (&entry.skill_id, &entry.rule, &entry.file)
        };
        match entries.iter().position(is_same).or_else(|| entries.iter().position(is_migrated)) {
            Some(at) => entries[at].notes.extend(entry.notes),
            None if entry.skill_id.is_some() => entries.push(entry),
            None => {}
        }
    }
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Self> {
        let stored = Stored::read(path)?;
        let packages = Self::of(path, stored.package_findings, false, &Path::exists)?;
        let skills = Self::of(path, stored.findings, stored.format_version < 2, &super::binding::is_skill)?;
        Ok(Self { packages: (!packages.is_empty()).then(|| packages.into()), ..skills })
    }

    fn of(
        path: &Path,
        findings: Vec<Accepted>,
        needs_migration: bool,
        is_home: &dyn Fn(&Path) -> bool,
    ) -> Result<Self> {
        let mut skills = BTreeMap::<_, Vec<Entry>>::new();
        for Accepted { fingerprint, skill_id, folder, origin, rule, file, .. } in findings {
            let nameless =
                || format!("{fingerprint} has no `skill_id`, so it is not known whose finding is accepted");
            let id = skill_id.ok_or_else(nameless).at_input(path)?;
            skills.entry((id, folder, origin)).or_default().push(Entry { fingerprint, rule, file });
        }
        let bases = bases(path);
        let recorded = |((id, folder, origin), entries): ((String, Option<String>, _), _)| Recorded {
            home: home(&bases, &id, folder.as_deref(), is_home),
            id: if needs_migration { redact_name(&id).into_owned() } else { id },
            folder,
            origin,
            entries,
            needs_migration,
        };
        Ok(Self { skills: skills.into_iter().map(recorded).collect(), packages: None })
    }
}

/// The baseline's folder and the current one.
fn bases(path: &Path) -> [PathBuf; 2] {
    [path.with_file_name("."), ".".into()].map(|folder| folder.canonicalize().unwrap_or(folder))
}

fn home(
    bases: &[PathBuf; 2],
    id: &str,
    folder: Option<&str>,
    is_home: &dyn Fn(&Path) -> bool,
) -> Option<PathBuf> {
    // `validate .` names its source after the checkout's folder, which differs from clone to clone.
    let in_checkout =
        folder.is_none().then(|| id.split_once('/').map(|(_, path)| bases[0].join(path))).flatten();
    let mut places =
        bases.iter().map(|base| crate::text::real_path(base, folder.unwrap_or(id))).chain(in_checkout);
    places.find(|place| is_home(place))?.canonicalize().ok()
}

/// Returns how many findings it holds.
pub fn write<'a>(
    path: &Path,
    skills: impl Iterator<Item = (Whereabouts, &'a [FindingRow])>,
    packages: impl Iterator<Item = (Whereabouts, &'a [FindingRow])>,
) -> Result<usize> {
    let (findings, package_findings) = (accepted(path, skills), accepted(path, packages));
    let mut stored = Stored { format_version: FORMAT_VERSION, notes: Map::new(), findings, package_findings };
    if !path.starts_with("/dev") && path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0) {
        stored.keep_additions(Stored::read(path)?);
    }
    let json = inert_json(serde_json::to_string_pretty(&stored).at(path)?) + "\n";
    write_output(path, json.as_bytes())?;
    Ok(stored.findings.len() + stored.package_findings.len())
}

fn accepted<'a>(path: &Path, skills: impl Iterator<Item = (Whereabouts, &'a [FindingRow])>) -> Vec<Accepted> {
    let (bases, mut findings) = (bases(path), Vec::new());
    for (skill, rows) in skills {
        let folder = skill.folder.as_ref().and_then(|folder| {
            let real = folder.canonicalize().ok()?;
            let relative = portable_path(bases.iter().find_map(|base| real.strip_prefix(base).ok())?);
            let from_top = format!("/{}", redact_name(&relative));
            (redact_paths_and_logins(&from_top) == from_top).then(|| from_top[1..].to_owned())
        });
        findings.extend(rows.iter().map(|finding| Accepted {
            fingerprint: finding.fingerprint.clone(),
            skill_id: Some(finding.skill_id.clone()),
            folder: folder.clone(),
            origin: skill.origin.clone(),
            rule: Some(finding.rule.clone()),
            file: finding.file.clone(),
            notes: Map::new(),
        }));
    }
    findings
}
