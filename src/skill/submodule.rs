//! Tells a submodule that is not checked out from any other empty folder. Git is never run: a
//! stranger's repository can name programs for it to start.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;

use crate::disk::read_limited;
use crate::text::decode;

const LARGEST_INDEX: u64 = 256 << 20;
const LARGEST_SETTINGS: u64 = 4 << 20;
const GITLINK_MODE: u32 = 0o160000;

/// A folder's submodules by their paths from it, each with its commit where that is recorded.
type Declared = HashMap<PathBuf, Option<String>>;

#[derive(Default)]
pub(super) struct Submodules {
    by_folder: Mutex<HashMap<PathBuf, Declared>>,
}

impl Submodules {
    /// The pointer that stands for the empty folder at the real path `dir`, if it is a submodule.
    pub fn pointer_for(&self, dir: &Path) -> Option<String> {
        let mut by_folder = self.by_folder.lock().unwrap_or_else(PoisonError::into_inner);
        dir.ancestors().skip(1).find_map(|above| {
            let declared = by_folder.entry(above.into()).or_insert_with(|| declared_in(above));
            let commit = declared.get(dir.strip_prefix(above).ok()?)?;
            Some(super::pointer::for_submodule(commit.as_deref()))
        })
    }
}

/// Whether a submodule that is in no skill stands where a skill would. Most others are libraries.
pub fn may_be_skill(path: &Path, is_beside_a_skill: bool) -> bool {
    let path = path.to_string_lossy().to_lowercase();
    is_beside_a_skill || path.contains("skill") || path.contains("plugin")
}

fn declared_in(dir: &Path) -> Declared {
    let text = |path: PathBuf| {
        read_limited(&path, LARGEST_SETTINGS).map(|bytes| decode(&bytes).into_owned()).unwrap_or_default()
    };
    // An export of a repository has only this file, and no commits.
    let settings = text(dir.join(".gitmodules"));
    let paths = (settings.lines().filter_map(|line| line.split_once('=')))
        .filter(|(key, _)| key.trim().eq_ignore_ascii_case("path"));
    let mut declared: Declared =
        paths.map(|(_, path)| (path.trim().trim_matches('"').into(), None)).collect();

    // In a work tree or a submodule, `.git` is a file that names the folder.
    let git = dir.join(text(dir.join(".git")).strip_prefix("gitdir:").map_or(".git", str::trim));
    if let Ok(index) = read_limited(&git.join("index"), LARGEST_INDEX) {
        // The index does not say whether its ids are SHA-1 or SHA-256.
        let links = [20, 32].into_iter().find_map(|id_bytes| gitlinks(&index, id_bytes));
        declared.extend(links.into_iter().flatten().map(|(path, commit)| (path, Some(commit))));
    }
    declared
}

/// The submodules in an index of version 2, 3 or 4, as `gitformat-index` describes it.
fn gitlinks(index: &[u8], id_bytes: usize) -> Option<Vec<(PathBuf, String)>> {
    let number = |bytes: &[u8], at: usize| Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?));
    let (version, count) = (number(index.strip_prefix(b"DIRC")?, 0)?, number(index, 8)?);
    let (mut rest, mut path, mut links) = (&index[12..], Vec::new(), Vec::new());
    for _ in 0..count {
        let (mode, id) = (number(rest, 24)?, rest.get(40..40 + id_bytes)?);
        let flags = u16::from_be_bytes(*rest[40 + id_bytes..].first_chunk()?);
        let mut at = 42 + id_bytes + if flags & 0x4000 == 0 { 0 } else { 2 };
        let mut kept = 0;
        if version == 4 {
            // A path starts with how many bytes to drop from the one before.
            let mut dropped = usize::from(rest.get(at)? & 0x7F);
            while rest[at] & 0x80 != 0 {
                at += 1;
                dropped = (dropped + 1).checked_mul(128)? | usize::from(rest.get(at)? & 0x7F);
                path.len().checked_sub(dropped)?;
            }
            (at, kept) = (at + 1, path.len().checked_sub(dropped)?);
        }
        let end = at + memchr::memchr(0, rest.get(at..)?)?;
        path.truncate(kept);
        path.extend(&rest[at..end]);
        if usize::from(flags & 0xFFF) != path.len().min(0xFFF) || path.is_empty() {
            return None;
        }
        if mode == GITLINK_MODE && path.len() < 0xFFF {
            let commit = id.iter().map(|byte| format!("{byte:02x}")).collect();
            links.push((OsString::from_vec(path.clone()).into(), commit));
        }
        rest = rest.get(if version == 4 { end + 1 } else { (end + 8) & !7 }..)?;
    }
    Some(links)
}
