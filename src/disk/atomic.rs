//! Replacements that a reader sees whole or not at all.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, PermissionsExt, symlink};
use std::path::Path;

use rustix::fs::{CWD, RenameFlags, renameat_with};

use crate::model::{AtPath, Result};

fn parent_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Makes a rename inside `dir` survive a power cut.
pub fn sync_dir(dir: &Path) -> Result<()> {
    File::open(dir).and_then(|handle| handle.sync_all()).at(dir)
}

/// Replaces the file at `path`, keeping its permissions if it exists.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let dir = parent_of(path);
    let mut staged =
        tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(dir).at(path)?;
    if let Ok(old) = fs::metadata(path) {
        staged.as_file().set_permissions(old.permissions()).at(path)?;
    }
    staged.as_file_mut().write_all(bytes).and_then(|()| staged.as_file().sync_all()).at(path)?;
    staged.persist(path).at(path)?;
    sync_dir(dir)
}

/// Writes a file that the user named, making its folder if need be. A pipe or a device, such as
/// `/dev/stdout`, is written to: a rename would put a plain file in its place.
pub fn write_output(path: &Path, bytes: &[u8]) -> Result<()> {
    let kind = fs::metadata(path).map(|metadata| metadata.file_type()).ok();
    if kind.is_some_and(|kind| kind.is_dir()) {
        return Err("this is a folder; name a file").at_input(path);
    }
    let is_descriptor = path.is_symlink() && path.starts_with("/dev");
    if is_descriptor || kind.is_some_and(|kind| kind.is_fifo() || kind.is_char_device()) {
        return File::options().append(true).open(path).and_then(|mut out| out.write_all(bytes)).at(path);
    }
    fs::create_dir_all(parent_of(path)).at_input(parent_of(path))?;
    write_atomically(path, bytes)
}

/// Points the symbolic link `link` at `target`.
pub fn replace_link(link: &Path, target: &Path) -> Result<()> {
    let staged = link.with_extension("next");
    // One may be left by a kill; if it cannot go, `symlink` says why.
    let _ = fs::remove_file(&staged);
    symlink(target, &staged).at(&staged)?;
    fs::rename(&staged, link).at(link)?;
    sync_dir(parent_of(link))
}

/// Puts the folder `staged` at `target` in one step. What was there ends up at `staged`.
pub fn replace_dir(staged: &Path, target: &Path) -> Result<()> {
    sync_dir(staged)?;
    match renameat_with(CWD, staged, CWD, target, RenameFlags::EXCHANGE).map_err(std::io::Error::from) {
        Ok(()) => {}
        Err(_) if target.symlink_metadata().is_err() => fs::rename(staged, target).at(target)?,
        // Some network file systems cannot swap. The old folder stays whole, at `.previous`.
        Err(error) if matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) => {
            let previous = target.with_extension("previous");
            fs::rename(target, &previous).at(target)?;
            fs::rename(staged, target).at(target)?;
            fs::rename(&previous, staged).at(&previous)?;
        }
        Err(error) => return Err(error).at(target),
    }
    sync_dir(parent_of(target))
}

/// Creates a folder that only its owner can enter.
pub fn create_private_dir(dir: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir).at(dir)
}
