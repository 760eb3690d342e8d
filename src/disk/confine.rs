//! Paths and reads that untrusted input cannot stretch.

use std::fs::OpenOptions;
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;

/// An untrusted relative path, tidied. `None` if it is empty, absolute or has a `..`.
/// Links on disk are not looked at.
pub fn confined_relative(path: &str) -> Option<PathBuf> {
    let has_drive =
        matches!(path.as_bytes(), [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic());
    if has_drive || path.starts_with(['/', '\\']) || path.contains('\0') {
        return None;
    }
    let parts: Vec<&str> = path.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
    (!parts.is_empty() && !parts.contains(&"..")).then(|| parts.iter().collect())
}

/// Reads a regular file of at most `limit` bytes. A pipe or a device is refused, not waited for.
pub fn read_limited(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let file = OpenOptions::new().read(true).custom_flags(OFlags::NONBLOCK.bits() as i32).open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    let mut bytes = Vec::new();
    if metadata.len() <= limit {
        bytes.reserve(metadata.len() as usize);
        file.take(limit.saturating_add(1)).read_to_end(&mut bytes)?;
    }
    if metadata.len().max(bytes.len() as u64) > limit {
        return Err(io::Error::other(format!("larger than the limit of {limit} bytes")));
    }
    Ok(bytes)
}

/// As [`read_limited`], for a `file` of the folder `dir`. No link is followed out of the folder.
pub fn read_inside(dir: &Path, file: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let real = dir.join(file).canonicalize()?;
    if !real.starts_with(dir.canonicalize()?) {
        return Err(io::Error::other("a link that leads outside the skill"));
    }
    read_limited(&real, limit)
}

/// Whether `path`, which need not exist yet, is under `real_dir` once links are followed.
pub fn lies_inside(path: &Path, real_dir: &Path) -> bool {
    let path = std::path::absolute(path).unwrap_or_default();
    path.ancestors().find_map(|part| part.canonicalize().ok()).is_some_and(|real| real.starts_with(real_dir))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_that_leave_the_folder_are_refused() {
        for path in ["", ".", "/etc/passwd", "../x", "a/../../x", "a\\..\\x", "C:\\x", "a\0b"] {
            assert_eq!(confined_relative(path), None, "{path:?}");
        }
        assert_eq!(confined_relative("./a//b\\c"), Some(PathBuf::from("a/b/c")));
    }

    #[test]
    fn a_read_stops_at_its_limit() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("five");
        std::fs::write(&path, "12345").unwrap();
        assert_eq!(read_limited(&path, 5).unwrap(), b"12345");
        assert!(read_limited(&path, 4).unwrap_err().to_string().contains("limit"));
        assert!(read_limited(dir.path(), 5).is_err());
    }
}
