//! Telling, without reading them, that files have not been written to.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use crate::model::{AtPath, Digest, Result};

/// Changes when one of the files is written, replaced or copied.
pub fn state_of_files(paths: impl IntoIterator<Item = PathBuf>) -> Result<Digest> {
    let mut hasher = blake3::Hasher::new();
    for path in paths {
        let file = fs::metadata(&path).at(&path)?;
        let state =
            (file.ino(), file.len(), file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec());
        hasher.update(format!("{state:?}").as_bytes());
    }
    Ok(hasher.finalize().into())
}
