//! Telling that files are still as they were written.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::write_atomically;
use crate::model::{AtPath, Digest, Result};

pub fn file_digest(path: &Path) -> io::Result<Digest> {
    Ok(blake3::Hasher::new().update_reader(File::open(path)?)?.finalize().into())
}

/// Of every name, byte and link under `dir`. Modes, times and empty folders do not count, so a
/// restored backup has the same.
pub fn tree_digest(dir: &Path) -> io::Result<Digest> {
    let (mut entries, mut folders) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(folder) = folders.pop() {
        for item in fs::read_dir(dir.join(&folder))? {
            let item = item?;
            let (kind, relative) = (item.file_type()?, folder.join(item.file_name()));
            if kind.is_dir() {
                folders.push(relative);
            } else if kind.is_file() {
                entries.push((relative, b'f', file_digest(&item.path())?));
            } else if kind.is_symlink() {
                let target = fs::read_link(item.path())?;
                entries.push((relative, b'l', Digest::of(target.as_os_str().as_encoded_bytes())));
            } else {
                entries.push((relative, b'u', Digest([0; 32])));
            }
        }
    }
    entries.sort();
    let mut hasher = blake3::Hasher::new();
    for (path, kind, digest) in entries {
        hasher.update(path.as_os_str().as_encoded_bytes()).update(&[0, kind]).update(&digest.0);
    }
    Ok(hasher.finalize().into())
}

/// Keeps a value that can be worked out again, behind its own hash.
pub fn write_derived(path: &Path, value: &impl Serialize) -> Result<()> {
    let bytes = postcard::to_stdvec(value).at(path)?;
    write_atomically(path, &[&Digest::of(&bytes).0[..], &bytes].concat())
}

/// `None` if it is missing or damaged.
pub fn read_derived<T: DeserializeOwned>(path: &Path) -> Option<T> {
    let file = fs::read(path).ok()?;
    let (digest, bytes) = file.split_first_chunk()?;
    (Digest::of(bytes).0 == *digest).then(|| postcard::from_bytes(bytes).ok())?
}
