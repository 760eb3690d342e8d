//! Reading a skill of the registry without installing it: only what was scanned, with secrets masked.

use super::entry::LARGEST_TEXT;
use crate::disk::{confined_relative, read_inside};
use crate::model::{Digest, Error, FileRow, FileStatus, Result, SkillRow, Verdict};
use crate::skill::{is_skill_md, portable_path};
use crate::store::Store;
use crate::text::{decode, looks_binary, real_path, redact};
use crate::triage::Rulings;

/// The verdicts of the skills that an agent may find and read.
pub const SERVED: [Verdict; 2] = [Verdict::Safe, Verdict::Caution];

#[derive(serde::Serialize)]
pub struct RegistryView {
    pub skill_id: String,
    pub verdict: Option<Verdict>,
    pub file: String,
    pub content: String,
    /// The other files that can be read, given with its SKILL.md.
    pub files: Vec<String>,
}

/// `None` if the latest run has no such skill.
pub fn view_in_registry(store: &Store, skill_id: &str, file: Option<&str>) -> Result<Option<RegistryView>> {
    let Some(run) = store.latest()? else { return Ok(None) };
    let Some(skill) = run.reader::<SkillRow, SkillRow>()?.rows_of_skills(|id| id == skill_id)?.pop() else {
        return Ok(None);
    };
    let rulings = Rulings::read(store, &run)?;
    if let Some(block) = rulings.block(skill_id) {
        return Err(Error::usage(format!("`{skill_id}` is not served: it was {}", block.summary())));
    }
    if !rulings.as_decided(&skill).verdict.is_some_and(|verdict| SERVED.contains(&verdict)) {
        let verdict = Verdict::name_of(skill.verdict);
        return Err(Error::usage(format!("`{skill_id}` is not served: its verdict is {verdict}")));
    }
    let is_main = |file: &str| !file.contains('/') && is_skill_md(file);
    let mut others = run.reader::<FileRow, FileRow>()?.rows_of_skills(|id| id == skill_id)?;
    others.retain(|row| row.status == FileStatus::Scanned && !is_main(&row.file));
    others.sort_by(|a, b| a.file.cmp(&b.file));
    let file = file.map(|file| confined_relative(file).map_or(file.into(), |path| portable_path(&path)));
    let (file, bytes, files) = match file.filter(|file| !is_main(file)) {
        None => {
            let content = store.content()?;
            let bytes = skill.skill_md_digest.as_ref().and_then(|digest| content.bytes(digest));
            let lost = || Error::unfinished(format!("the store does not hold the text of `{skill_id}`"));
            ("SKILL.md".into(), bytes.ok_or_else(lost)?, others.into_iter().map(|row| row.file).collect())
        }
        Some(file) => {
            let unscanned =
                || Error::usage(format!("`{skill_id}` has no text file `{file}` that was scanned"));
            let row = others.iter().find(|row| row.file == file).ok_or_else(unscanned)?;
            let bytes = bytes_as_scanned(store, &skill, row).ok_or_else(|| {
                Error::unfinished(format!(
                    "`{file}` of `{skill_id}` has changed or gone since it was scanned"
                ))
            })?;
            if looks_binary(&bytes) {
                return Err(unscanned());
            }
            (file, bytes, Vec::new())
        }
    };
    let content = redact(&decode(&bytes)).into_owned();
    Ok(Some(RegistryView { skill_id: skill.skill_id, verdict: skill.verdict, file, content, files }))
}

/// The store keeps no file but SKILL.md, so this is read where it lies. The verdict is of these bytes only.
fn bytes_as_scanned(store: &Store, skill: &SkillRow, row: &FileRow) -> Option<Vec<u8>> {
    let dir = real_path(&store.source_root(&skill.source)?, &skill.path);
    let path = real_path(&dir, &row.file);
    let file = path.strip_prefix(&dir).ok()?;
    read_inside(&dir, file, LARGEST_TEXT)
        .ok()
        .filter(|bytes| row.digest == Some(Digest::of(bytes).to_string()))
}
