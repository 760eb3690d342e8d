//! Copying an untrusted skill to where it can be scanned and can no longer change.

use std::fs;
use std::path::{Component, Path};

use crate::disk::Copier;
use crate::model::{AtPath, Result};
use crate::skill::{EntryKind, Walk};

/// Copies just what a scan reads, so git's own folder stays behind. `staged` must not exist.
pub fn copy(source: &Path, staged: &Path) -> Result<()> {
    let skills = Walk::default().discover(source)?.skills;
    let (mut copier, mut links) = (Copier::default(), Vec::new());
    for skill in &skills {
        let within = skill.dir.strip_prefix(&skills[0].dir).at_input(source)?;
        for entry in &skill.entries {
            let (from, relative) = (skill.dir.join(&entry.relative), within.join(&entry.relative));
            match &entry.kind {
                EntryKind::File | EntryKind::Followed => {
                    copier.file(&from, &staged.join(&relative)).at_input(&relative)?
                }
                EntryKind::Link => links.push((from, relative)),
                EntryKind::Special => {
                    return Err("a pipe, socket or device cannot be installed").at_input(&relative);
                }
                EntryKind::Submodule(pointer) => {
                    let to = staged.join(&relative);
                    let folder = to.parent().unwrap_or(staged);
                    fs::create_dir_all(folder).and_then(|()| fs::write(&to, &**pointer)).at(&to)?;
                }
                EntryKind::Unlisted(cause) => return Err(cause).at_input(&relative),
            }
        }
    }
    // Last, so that no file is written through one.
    for (from, relative) in &links {
        copier.link(from, &staged.join(relative)).at_input(relative)?;
    }
    // What such a link leads to was not scanned, and is something else once the skill has moved.
    match links.iter().find(|(_, relative)| !stays_inside(staged, &staged.join(relative))) {
        Some((_, relative)) => {
            Err("a link that leads outside the skill cannot be installed").at_input(relative)
        }
        None => Ok(()),
    }
}

fn stays_inside(staged: &Path, link: &Path) -> bool {
    let Ok(target) = fs::read_link(link) else { return false };
    let only_descends =
        target.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    target.is_relative() && link.canonicalize().map_or(only_descends, |real| real.starts_with(staged))
}
