//! `validate --fix`: writes the repairs that the checks offer.

use std::time::Duration;

use super::plan::discover;
use super::{Scanner, Source};
use crate::checks::Checker;
use crate::disk::{read_limited, write_atomically};
use crate::model::{Observer, Result, Silent};
use crate::skill::{EntryKind, FoundSkill, LARGEST_FILE};
use crate::text::{Redacted, redacted_diff};

#[derive(serde::Serialize)]
pub struct Fix {
    /// From the current folder.
    pub file: String,
    pub changes: Vec<Redacted>,
    pub diff: String,
}

/// Mends each SKILL.md under `source`. `judge` has every check on, so that it sees all harm, and `shown`
/// names a skill's folder by its path in the source.
pub fn repair(
    Scanner { settings, .. }: &Scanner,
    judge: &Checker,
    source: &Source,
    shown: impl Fn(&str) -> String,
    observer: &dyn Observer,
) -> Result<Vec<Fix>> {
    let mut loaded = discover(source, settings.store_in_use.as_deref(), &Silent)?;
    settings.keep_tracked(&mut loaded);
    let discovery = loaded.discovery;
    // A link's target may be anywhere, and is not ours to change.
    let is_own = |skill: &&FoundSkill| {
        skill.entries.iter().any(|entry| entry.relative == skill.skill_md && entry.kind == EntryKind::File)
            && !settings.excludes.covers(&skill.path, skill.skill_md.as_ref())
    };
    let fix = |skill: &FoundSkill| {
        let path = skill.dir.join(&skill.skill_md);
        let text = String::from_utf8(read_limited(&path, LARGEST_FILE).ok()?).ok()?;
        let repaired = judge.repair(&text, &source.folder_of(&skill.path))?;
        let file = format!("{}/{}", shown(&skill.path), skill.skill_md.display());
        let file = file.trim_start_matches("./").to_owned();
        if path.metadata().is_ok_and(|metadata| metadata.permissions().readonly()) {
            observer.warn(&format!("{file} is read-only, so it is not mended"));
            return None;
        }
        if let Err(error) = write_atomically(&path, repaired.text.as_bytes()) {
            observer.warn(&format!("{file} could not be mended: {error}"));
            return None;
        }
        let diff = redacted_diff([&text, &repaired.text], [&file, &file], 1, Duration::from_secs(1));
        Some(Fix {
            changes: repaired.changes.iter().map(|change| Redacted::new(change)).collect(),
            file,
            diff,
        })
    };
    Ok(discovery.skills.iter().filter(is_own).filter_map(fix).collect())
}
