//! Whether an installed skill still has the bytes that were scanned.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use serde::Serialize;
use sha2::{Digest, Sha256};

use super::Library;
use super::leftovers::{Leftover, Leftovers};
use super::lock_file::Locked;
use super::tree::{self, FileChanges, Kind, Manifest};
use crate::model::{AtPath, Error, Result, labels};

labels! {
    pub enum Integrity {
        Intact = "intact",
        Altered = "altered",
        Missing = "missing",
        /// It could not be read, or nothing was recorded to compare it with.
        Unknown = "unknown",
    }
}

#[derive(Debug, Serialize)]
pub struct Verified {
    pub name: String,
    pub path: String,
    pub status: Integrity,
    /// Empty for a skill that Hermes installed: it records one hash for the whole folder.
    pub files: FileChanges,
    pub reason: Option<String>,
    /// Whether it differs by more than what using it leaves behind.
    #[serde(skip)]
    pub(super) is_edited: bool,
}

impl Library {
    pub(super) fn verify_locked(&self, locked: &Locked) -> Verified {
        let mut verified = Verified {
            name: locked.key.clone(),
            path: locked.path().into(),
            status: Integrity::Unknown,
            files: FileChanges::default(),
            reason: None,
            is_edited: true,
        };
        if let Err(error) = self.compare_with_lock(locked, &mut verified) {
            verified.reason = Some(error.to_string().replace(&format!("{}/", self.root.display()), ""));
        }
        verified
    }

    fn compare_with_lock(&self, locked: &Locked, verified: &mut Verified) -> Result<()> {
        let dir = self.inside(locked.path())?;
        if !dir.is_dir() {
            verified.status = Integrity::Missing;
            return Ok(());
        }
        let leftovers = Leftovers::of(&dir, Some(locked))?;
        let (clutter, all) = (leftovers.paths(|kind| kind == Leftover::Clutter), leftovers.paths(|_| true));
        let is_intact;
        if let Ok(recorded) = serde_json::from_value::<Manifest>(locked.fields["file_digests"].clone()) {
            verified.files = FileChanges::between(&recorded, &tree::manifest(&dir)?).without_added(&clutter);
            is_intact = verified.files.is_empty();
            verified.is_edited = !verified.files.clone().without_added(&all).is_empty();
        } else {
            let recorded = locked
                .text("content_hash")
                .ok_or_else(|| Error::unfinished("the lock file has no hash for it"))?;
            is_intact = has_hash(&dir, &[], recorded)? || has_hash(&dir, &clutter, recorded)?;
            verified.is_edited = !is_intact && !has_hash(&dir, &all, recorded)?;
        }
        let advice = "`catalog library update --overwrite` clears it";
        (verified.status, verified.reason) = if is_intact {
            (Integrity::Intact, None)
        } else if verified.is_edited {
            (Integrity::Altered, None)
        } else if leftovers.look_like_pythons_own() {
            let reason =
                format!("its own files are intact, but Python's bytecode cannot be checked. {advice}");
            (Integrity::Unknown, Some(reason))
        } else {
            (Integrity::Altered, Some(format!("it has gained code that was never scanned. {advice}")))
        };
        Ok(())
    }
}

/// Older versions of Hermes sorted folder by folder, and the oldest left the paths out.
fn has_hash(dir: &Path, left_out: &[&Path], recorded: &str) -> Result<bool> {
    let mut by_folder = files(dir)?;
    by_folder.retain(|file| left_out.binary_search(&file.as_path()).is_err());
    let mut by_path = by_folder.clone();
    by_path.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    let hashes = [hash(dir, &by_path, true)?, hash(dir, &by_folder, true)?, hash(dir, &by_folder, false)?];
    Ok(hashes.iter().any(|hash| hash == recorded))
}

/// Hermes's `content_hash`: SHA-256 over each path, a zero byte and the file's bytes, in path order.
pub(super) fn hermes_hash(dir: &Path) -> Result<String> {
    let mut files = files(dir)?;
    files.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    hash(dir, &files, true)
}

fn files(dir: &Path) -> Result<Vec<PathBuf>> {
    let nodes = tree::walk(dir)?.into_iter().filter(|node| node.kind != Kind::Folder);
    Ok(nodes.map(|node| node.relative).filter(|file| dir.join(file).is_file()).collect())
}

fn hash(dir: &Path, files: &[PathBuf], with_paths: bool) -> Result<String> {
    let mut hasher = Sha256::new();
    for file in files {
        if with_paths {
            hasher.update([file.as_os_str().as_encoded_bytes(), b"\0"].concat());
        }
        let mut reader = BufReader::new(File::open(dir.join(file)).at(file)?);
        while let chunk @ [_, ..] = reader.fill_buf().at(file)? {
            hasher.update(chunk);
            let length = chunk.len();
            reader.consume(length);
        }
    }
    Ok(hasher.finalize()[..8].iter().fold("sha256:".into(), |text, byte| format!("{text}{byte:02x}")))
}
