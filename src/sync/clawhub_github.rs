//! A ClawHub skill that is kept on GitHub: the download is a pointer into a repository's archive.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use tempfile::TempDir;

use super::mirror::{Mirror, locked};
use super::replies::clawhub::Pointer;
use super::tree::unpack;
use super::web::{Web, entry_error, sha256_hex};
use crate::model::{AtPath, Error, Result};
use crate::net::Response;
use crate::skill::archive::Budget;

const ARCHIVE: &str = "archive";
const WHOLE_REPOSITORY: Budget = Budget { bytes: 512 << 20, members: 200_000 };
/// ASCII in the order of JavaScript's `localeCompare`, by which the registry sorts paths.
const COLLATION: &[u8] = br##" _-,;:!?.'"()[]{}@*/\&#%`^+<=>|~$0123456789abcdefghijklmnopqrstuvwxyz"##;

/// Many skills share one repository, whose archive is downloaded once.
#[derive(Default)]
pub(super) struct Repositories {
    archives: Mutex<HashMap<String, Arc<OnceLock<Result<TempDir>>>>>,
}

impl Repositories {
    /// Writes the skill that `reply` points at into `dir`, and gives its commit.
    pub(super) fn fetch(&self, mirror: &Mirror, web: &Web, reply: &Response, dir: &Path) -> Result<String> {
        let pointer: Pointer = reply.json().map_err(Error::usage)?;
        let folder = pointer.folder().ok_or_else(|| Error::usage("its path leaves the repository"))?;
        let slot = locked(&self.archives).entry(pointer.archive_url.clone()).or_default().clone();
        let saved = slot.get_or_init(|| {
            let url = reply.url.join(&pointer.archive_url).map_err(Error::usage)?;
            let bytes = web.get(&url, WHOLE_REPOSITORY.bytes).map_err(entry_error)?.body;
            let staged = mirror.store.stage()?;
            fs::write(staged.path().join(ARCHIVE), bytes).at(staged.path()).map(|()| staged)
        });
        let archive = saved.as_ref().map_err(Error::clone)?.path().join(ARCHIVE);
        let mut files = Vec::new();
        unpack(&fs::read(&archive).at(&archive)?, dir, WHOLE_REPOSITORY, |path, member| {
            // GitHub wraps the repository in one folder.
            let inside = path.iter().skip(1).collect::<PathBuf>().strip_prefix(&folder).ok()?.to_owned();
            files.push((
                inside.to_string_lossy().into_owned(),
                member.bytes.len(),
                sha256_hex(&member.bytes),
            ));
            Some(inside)
        })?;
        match (pointer.content_hash, content_hash(files)) {
            (Some(given), Some(found)) if given != found => {
                Err(Error::usage("the download does not match its digest"))
            }
            _ => Ok(pointer.commit),
        }
    }
}

/// The registry's hash of a folder, from each file's path, size and SHA-256. `None` when a path is
/// not ASCII: its place in the order then depends on the registry's Unicode tables.
fn content_hash(files: Vec<(String, usize, String)>) -> Option<String> {
    let is_mac_clutter = |path: &str| {
        let lower = path.to_lowercase();
        let name = lower.rsplit('/').next().unwrap_or_default();
        name == ".ds_store" || name.starts_with("._") || lower.split('/').any(|part| part == "__macosx")
    };
    let mut lines = Vec::new();
    for (path, size, hash) in files.into_iter().filter(|(path, ..)| !is_mac_clutter(path)) {
        let letters: Option<Vec<_>> =
            path.bytes().map(|byte| memchr::memchr(byte.to_ascii_lowercase(), COLLATION)).collect();
        let capitals: Vec<bool> = path.bytes().map(|byte| byte.is_ascii_uppercase()).collect();
        lines.push((letters?, capitals, format!("{path}\0{size}\0{hash}")));
    }
    lines.sort();
    Some(sha256_hex(lines.into_iter().map(|(.., line)| line).collect::<Vec<_>>().join("\n").as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_equals_one_made_in_javascript() {
        // Each file holds its own path. The value is from Node 20, sorting with `localeCompare`.
        let paths =
            "SKILL.md scripts/a_b.py scripts/a-b.py scripts/a.py README.md readme.md _x a10 a2 .DS_Store";
        let files = paths.split(' ').map(|path| (path.to_owned(), path.len(), sha256_hex(path.as_bytes())));
        let expected = "7c0baf63b5e4131b746544262d7968df484ccbeb63649c4ffbb0bdb86504468f";
        assert_eq!(content_hash(files.collect()).as_deref(), Some(expected));
    }
}
