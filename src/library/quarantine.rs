//! Copying an untrusted skill to where it can be scanned and can no longer change.

use std::fs::{self, OpenOptions};
use std::io::{self, Read};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Component, Path};

use rustix::fs::OFlags;

use crate::model::{AtPath, Error, Result};
use crate::skill::{EntryKind, Walk};

const MOST_BYTES: u64 = 1 << 30;
const MOST_FILES: usize = 100_000;

/// Copies just what a scan reads, so git's own folder stays behind. `staged` must not exist.
pub fn copy(source: &Path, staged: &Path) -> Result<()> {
    let skills = Walk::default().discover(source)?.skills;
    let refuse = |path: &Path, cause: &str| Err(Error::usage(format!("{}: {cause}", path.display())));
    if skills.iter().map(|skill| skill.entries.len()).sum::<usize>() > MOST_FILES {
        return refuse(source, &format!("more than the limit of {MOST_FILES} files"));
    }
    let (mut room, mut links) = (MOST_BYTES, Vec::new());
    for skill in &skills {
        let within = skill.dir.strip_prefix(&skills[0].dir).at_input(source)?;
        for entry in &skill.entries {
            let relative = within.join(&entry.relative);
            let (from, to) = (skill.dir.join(&entry.relative), staged.join(&relative));
            fs::create_dir_all(to.parent().unwrap_or(staged)).at(&to)?;
            match &entry.kind {
                EntryKind::File => room -= copy_file(&from, &to, room).at(&relative)?,
                EntryKind::Link => links.push((fs::read_link(&from).at(&relative)?, relative)),
                EntryKind::Special => {
                    return refuse(&relative, "a pipe, socket or device cannot be installed");
                }
                EntryKind::Unlisted(cause) => return refuse(&relative, cause),
            }
        }
    }
    for (target, relative) in &links {
        symlink(target, staged.join(relative)).at(relative)?;
    }
    // What such a link leads to was not scanned, and is something else once the skill has moved.
    match links.iter().find(|(target, relative)| !stays_inside(staged, relative, target)) {
        Some((_, relative)) => refuse(relative, "a link that leads outside the skill cannot be installed"),
        None => Ok(()),
    }
}

fn stays_inside(staged: &Path, link: &Path, target: &Path) -> bool {
    let only_descends =
        target.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    target.is_relative()
        && staged.join(link).canonicalize().map_or(only_descends, |real| real.starts_with(staged))
}

fn copy_file(from: &Path, to: &Path, room: u64) -> io::Result<u64> {
    let flags = (OFlags::NONBLOCK | OFlags::NOFOLLOW).bits() as i32;
    let source = OpenOptions::new().read(true).custom_flags(flags).open(from)?;
    let metadata = source.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    if metadata.len() > room {
        return Err(io::Error::other(format!("the skill is larger than the limit of {MOST_BYTES} bytes")));
    }
    let mode = if metadata.permissions().mode() & 0o100 == 0 { 0o644 } else { 0o755 };
    let mut copy = OpenOptions::new().write(true).create_new(true).mode(mode).open(to)?;
    io::copy(&mut source.take(metadata.len()), &mut copy)
}
