//! Whether an installed skill still has the bytes that were scanned.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use serde::Serialize;
use sha2::{Digest, Sha256};

use super::Library;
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
}

impl Library {
    pub(super) fn verify_locked(&self, locked: &Locked) -> Verified {
        let (status, files, reason) = match self.compare_with_lock(locked) {
            Ok((status, files)) => (status, files, None),
            Err(error) => {
                let reason = error.to_string().replace(&format!("{}/", self.root.display()), "");
                (Integrity::Unknown, FileChanges::default(), Some(reason))
            }
        };
        Verified { name: locked.key.clone(), path: locked.path().into(), status, files, reason }
    }

    fn compare_with_lock(&self, locked: &Locked) -> Result<(Integrity, FileChanges)> {
        let dir = self.inside(locked.path())?;
        if !dir.is_dir() {
            return Ok((Integrity::Missing, FileChanges::default()));
        }
        let status = |is_intact| if is_intact { Integrity::Intact } else { Integrity::Altered };
        if let Ok(recorded) = serde_json::from_value::<Manifest>(locked.fields["file_digests"].clone()) {
            let files = FileChanges::between(&recorded, &tree::manifest(&dir)?);
            let is_intact = files.marked().next().is_none();
            return Ok((status(is_intact), files));
        }
        let recorded = locked
            .text("content_hash")
            .ok_or_else(|| Error::unfinished("the lock file has no hash for it"))?;
        // Older versions of Hermes sorted folder by folder, and the oldest left the paths out.
        let by_folder = files(&dir)?;
        let hashes = [hermes_hash(&dir)?, hash(&dir, &by_folder, true)?, hash(&dir, &by_folder, false)?];
        Ok((status(hashes.iter().any(|hash| hash == recorded)), FileChanges::default()))
    }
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
