//! A skill's digest. `docs/store.md` specifies it to the byte.

use std::path::Path;

use super::{EntryKind, FoundSkill, Mmap, Walk, read_file};
use crate::model::{AtPath, Digest, Error, Result};

#[derive(Debug, Clone, Copy)]
pub enum EntryDigest {
    File(Digest),
    /// Of the text that the link holds.
    Link(Digest),
    NestedSkill(Digest),
    Unread,
}

impl EntryDigest {
    pub fn of_link(text: &Path) -> Self {
        Self::Link(Digest::of(text.as_os_str().as_encoded_bytes()))
    }
}

#[derive(Default)]
pub struct DigestBuilder<'a> {
    entries: Vec<(&'a [u8], EntryDigest)>,
}

impl<'a> DigestBuilder<'a> {
    pub fn add(&mut self, relative: &'a Path, digest: EntryDigest) {
        self.entries.push((relative.as_os_str().as_encoded_bytes(), digest));
    }

    pub fn add_nested(&mut self, parent: &FoundSkill, nested: &'a FoundSkill, digest: Digest) {
        self.add(
            nested.dir.strip_prefix(&parent.dir).unwrap_or(&nested.dir),
            EntryDigest::NestedSkill(digest),
        );
    }

    pub fn finish(mut self) -> Digest {
        self.entries.sort_unstable_by_key(|(path, _)| *path);
        let mut listing = Vec::with_capacity(self.entries.len() * 64);
        for (path, entry) in self.entries {
            let (kind, digest) = match entry {
                EntryDigest::File(digest) => (b'f', digest.0),
                EntryDigest::Link(digest) => (b'l', digest.0),
                EntryDigest::NestedSkill(digest) => (b's', digest.0),
                EntryDigest::Unread => (b'u', [0; 32]),
            };
            listing.extend(path);
            listing.extend([0, kind]);
            listing.extend(digest);
        }
        Digest::of(&listing)
    }
}

/// The `digest` that a scan would give the skill at `dir`, without checking it.
pub fn folder_digest(dir: &Path) -> Result<String> {
    let skills = Walk::default().discover(dir)?.skills;
    match skills.first() {
        Some(skill) if skill.path == "." => Ok(family_digest(skill, &skills)?.to_string()),
        _ => Err(Error::usage(format!("{}: no SKILL.md in this folder", dir.display()))),
    }
}

fn family_digest(skill: &FoundSkill, family: &[FoundSkill]) -> Result<Digest> {
    let mut builder = DigestBuilder::default();
    let mut buffer = Vec::new();
    for entry in &skill.entries {
        let path = skill.dir.join(&entry.relative);
        let digest = match &entry.kind {
            EntryKind::File | EntryKind::Followed => {
                read_file(&path, Mmap::Never, &mut buffer, |contents| contents.digest())
                    .at(&path)?
                    .map_or(EntryDigest::Unread, EntryDigest::File)
            }
            EntryKind::Link => EntryDigest::of_link(&path.read_link().at(&path)?),
            EntryKind::Submodule(pointer) => EntryDigest::File(Digest::of(pointer.as_bytes())),
            EntryKind::Special | EntryKind::Unlisted(_) => EntryDigest::Unread,
        };
        builder.add(&entry.relative, digest);
    }
    for nested in family.iter().filter(|other| other.parent.as_ref() == Some(&skill.path)) {
        builder.add_nested(skill, nested, family_digest(nested, family)?);
    }
    Ok(builder.finish())
}
