//! Compares a skill's files with those that were signed.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use sha2::{Digest, Sha256};

use super::bundle::Manifest;
use crate::skill::{EntryKind, FoundSkill, portable_path};

/// At the top of the folder, whatever the bundle says.
const NEVER_SIGNED: [&str; 5] = [super::FILE_NAME, ".git", ".gitattributes", ".github", ".gitignore"];
const MOST_BYTES_HASHED: u64 = 2 << 30;

/// Each file that was changed, added or removed, and which.
pub(super) fn differences(
    manifest: &Manifest,
    skill: &FoundSkill,
    nested: &[FoundSkill],
) -> Result<Vec<(Option<String>, String)>, String> {
    let how = &manifest.serialization;
    if how.method != "files" || !matches!(how.hash_type.as_str(), "sha256" | "blake3") {
        return Err(format!(
            "it hashes by `{}` with `{}`. Only `files` with `sha256` or `blake3` can be checked",
            how.method, how.hash_type
        ));
    }
    let mut signed: BTreeMap<&str, &str> =
        manifest.resources.iter().map(|file| (&*file.name, &*file.digest)).collect();
    if signed.len() < manifest.resources.len() {
        return Err("it lists a file twice".into());
    }
    let ignored: foldhash::HashSet<&Path> =
        how.ignore_paths.iter().map(String::as_str).chain(NEVER_SIGNED).map(Path::new).collect();
    let (mut differences, mut budget) = (Vec::new(), MOST_BYTES_HASHED);
    for (owner, entry) in [skill]
        .into_iter()
        .chain(nested)
        .flat_map(|owner| owner.entries.iter().map(move |entry| (owner, entry)))
    {
        let path = owner.dir.join(&entry.relative);
        let relative = path.strip_prefix(&skill.dir).unwrap_or(&path);
        let name = portable_path(relative);
        // A signature that leaves out the instructions vouches for nothing.
        let is_ignored =
            || relative != skill.skill_md && relative.ancestors().any(|above| ignored.contains(above));
        let real = match entry.kind {
            EntryKind::File => Some(path.clone()),
            EntryKind::Link if how.allow_symlinks => {
                path.canonicalize().ok().filter(|real| real.starts_with(&skill.dir))
            }
            _ => None,
        };
        let fault = match (signed.remove(name.as_str()), real) {
            (None, _) if is_ignored() => continue,
            (None, _) => "was not signed",
            (Some(_), None) => "is no longer a plain file",
            (Some(digest), Some(real)) => match hash(&real, &how.hash_type, &mut budget) {
                Ok(found) if found.eq_ignore_ascii_case(digest) => continue,
                Ok(_) => "has changed since it was signed",
                Err(cause) => return Err(format!("`{name}` cannot be hashed: {cause}")),
            },
        };
        differences.push((Some(name.clone()), format!("`{name}` {fault}")));
    }
    differences.extend(signed.keys().map(|name| (None, format!("`{name}` was signed, and is gone"))));
    Ok(differences)
}

fn hash(path: &Path, algorithm: &str, budget: &mut u64) -> io::Result<String> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    let size = file.metadata()?.len();
    let too_large =
        || io::Error::other(format!("past the limit of {} GiB for a skill", MOST_BYTES_HASHED >> 30));
    *budget = budget.checked_sub(size).ok_or_else(too_large)?;
    let mut file = file.take(size);
    if algorithm == "blake3" {
        return Ok(blake3::Hasher::new().update_reader(file)?.finalize().to_hex().to_string());
    }
    let (mut hasher, mut buffer) = (Sha256::new(), [0; 1 << 15]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(super::trust::hex(&hasher.finalize())),
            length => hasher.update(&buffer[..length]),
        }
    }
}
