//! Copies of untrusted folders.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use crate::model::{AtPath, Result};

/// Copies a file or a folder, without the top-level entries named in `leave_out`. A link is copied
/// as a link and never followed; pipes and devices are dropped.
pub fn copy_tree(from: &Path, to: &Path, leave_out: &[&str]) -> Result<()> {
    let metadata = fs::symlink_metadata(from).at_input(from)?;
    // A link that an earlier copy left here would carry this one out of the folder.
    if to.ancestors().any(Path::is_symlink) {
        return Err("would be written through a link").at_input(from);
    }
    if metadata.is_dir() {
        fs::create_dir_all(to).at(to)?;
        for entry in fs::read_dir(from).at_input(from)? {
            let name = entry.at_input(from)?.file_name();
            if !leave_out.iter().any(|unwanted| name.eq_ignore_ascii_case(unwanted)) {
                copy_tree(&from.join(&name), &to.join(&name), &[])?;
            }
        }
        return Ok(());
    }
    to.parent().map_or(Ok(()), fs::create_dir_all).at(to)?;
    if metadata.is_symlink() {
        symlink(fs::read_link(from).at_input(from)?, to).at(to)?;
    } else if metadata.is_file() {
        fs::copy(from, to).at_input(from)?;
        fs::set_permissions(to, Permissions::from_mode(metadata.permissions().mode() & 0o755 | 0o600))
            .at(to)?;
    }
    Ok(())
}

/// A private temporary folder, removed even if what ran there took its own permissions away.
pub struct Scratch(std::path::PathBuf);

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
        if fs::remove_dir_all(&self.0).is_ok() {
            return;
        }
        // What still cannot be removed is left to the system's own cleaning.
        let mut folders = vec![self.0.clone()];
        while let Some(folder) = folders.pop() {
            let is_ours = fs::symlink_metadata(&folder).is_ok_and(|metadata| metadata.is_dir())
                && fs::set_permissions(&folder, Permissions::from_mode(0o700)).is_ok();
            if is_ours {
                folders
                    .extend(fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.path()));
            }
        }
        let _ = fs::remove_dir_all(&self.0);
    }
}
