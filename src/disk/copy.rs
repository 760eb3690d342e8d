//! Copies of untrusted folders: bounded, and through no link.

use std::fs::{self, OpenOptions};
use std::io::{self, Read};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::path::Path;

use rustix::fs::OFlags;

use crate::model::{AtPath, Result};

const MOST_BYTES: u64 = 1 << 30;
const MOST_FILES: usize = 100_000;

/// Copies the files of one folder, and counts them against the limits.
#[derive(Default)]
pub struct Copier {
    bytes: u64,
    files: usize,
}

impl Copier {
    /// Copies a regular file. Of its mode, only whether it is executable is kept.
    pub fn file(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        let flags = (OFlags::NONBLOCK | OFlags::NOFOLLOW).bits() as i32;
        let source = OpenOptions::new().read(true).custom_flags(flags).open(from)?;
        let metadata = source.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        self.make_room(to, metadata.len())?;
        let mode = if metadata.permissions().mode() & 0o100 == 0 { 0o644 } else { 0o755 };
        let mut copy = OpenOptions::new()
            .write(true)
            .create(true)
            .truncate(true)
            .custom_flags(flags)
            .mode(mode)
            .open(to)?;
        io::copy(&mut source.take(metadata.len()), &mut copy).map(drop)
    }

    /// Copies a link as a link.
    pub fn link(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        self.make_room(to, 0)?;
        symlink(fs::read_link(from)?, to)
    }

    fn make_room(&mut self, to: &Path, bytes: u64) -> io::Result<()> {
        (self.bytes, self.files) = (self.bytes.saturating_add(bytes), self.files + 1);
        if self.bytes > MOST_BYTES {
            return Err(io::Error::other(format!(
                "the skill is larger than the limit of {MOST_BYTES} bytes"
            )));
        }
        if self.files > MOST_FILES {
            return Err(io::Error::other(format!("the skill has more than the limit of {MOST_FILES} files")));
        }
        to.parent().map_or(Ok(()), fs::create_dir_all)
    }

    fn tree(&mut self, from: &Path, to: &Path, leave_out: &[&str]) -> Result<()> {
        let kind = fs::symlink_metadata(from).at_input(from)?.file_type();
        // A link that an earlier copy left here would carry this one out of the folder.
        if to.ancestors().any(Path::is_symlink) {
            return Err("would be written through a link").at_input(from);
        }
        if kind.is_symlink() {
            self.link(from, to).at_input(from)?;
        } else if kind.is_file() {
            self.file(from, to).at_input(from)?;
        } else if kind.is_dir() {
            fs::create_dir_all(to).at(to)?;
            for entry in fs::read_dir(from).at_input(from)? {
                let name = entry.at_input(from)?.file_name();
                if !leave_out.iter().any(|unwanted| name.eq_ignore_ascii_case(unwanted)) {
                    self.tree(&from.join(&name), &to.join(&name), &[])?;
                }
            }
        }
        Ok(())
    }
}

/// Copies a file or a folder, without the top-level entries named in `leave_out`. Pipes and devices
/// are dropped.
pub fn copy_tree(from: &Path, to: &Path, leave_out: &[&str]) -> Result<()> {
    Copier::default().tree(from, to, leave_out)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::disk::Scratch;

    #[test]
    fn a_file_past_the_limit_is_refused_before_it_is_read() {
        let scratch = Scratch::new("catalog-test-").unwrap();
        let (from, to) = (scratch.path().join("from"), scratch.path().join("to"));
        fs::File::create(&from).unwrap().set_len(MOST_BYTES + 1).unwrap();
        assert!(copy_tree(&from, &to, &[]).unwrap_err().to_string().contains("limit"));
        assert!(!to.exists());
    }
}
