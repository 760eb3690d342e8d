//! Temporary folders, removed even if what ran there took its own permissions away.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::model::{AtPath, Result};

/// A private temporary folder, by its real path.
pub struct Scratch(PathBuf);

impl Scratch {
    pub fn new(prefix: &str) -> Result<Self> {
        let temp = std::env::temp_dir();
        let mut builder = tempfile::Builder::new();
        builder.prefix(prefix).permissions(Permissions::from_mode(0o700));
        Ok(Self(builder.tempdir_in(temp.canonicalize().at(&temp)?).at(&temp)?.keep()))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Removes the folders with this prefix that a killed run left.
    pub fn sweep(prefix: &str) {
        let entries = fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten();
        let left = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix));
        left.for_each(|entry| drop(Self(entry.path())));
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // What cannot be removed is left to the system's own cleaning.
        let _ = remove_tree(&self.0);
    }
}

/// Removes a folder if it is there, even one with read-only or unreadable folders inside.
pub fn remove_tree(dir: &Path) -> io::Result<()> {
    if fs::remove_dir_all(dir).err().is_none_or(|error| error.kind() == ErrorKind::NotFound) {
        return Ok(());
    }
    let mut folders = vec![dir.to_owned()];
    while let Some(folder) = folders.pop() {
        let is_ours = fs::symlink_metadata(&folder).is_ok_and(|metadata| metadata.is_dir())
            && fs::set_permissions(&folder, Permissions::from_mode(0o700)).is_ok();
        if is_ours {
            folders.extend(fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.path()));
        }
    }
    fs::remove_dir_all(dir)
}
