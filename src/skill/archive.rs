//! Reads zip and tar archives in memory, within limits.

use std::io::{Cursor, Read};

use super::format::Format;

/// What may still be unpacked. Nested archives draw on one budget.
#[derive(Debug, Clone, Copy)]
pub struct Budget {
    pub bytes: u64,
    pub members: usize,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ArchiveError {
    Encrypted,
    /// Damaged, of a kind that we cannot open, or past the budget.
    Unreadable(String),
}

impl std::fmt::Display for ArchiveError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Encrypted => f.write_str("the archive needs a password"),
            Self::Unreadable(cause) => write!(f, "the archive cannot be opened: {cause}"),
        }
    }
}

fn unreadable(cause: impl ToString) -> ArchiveError {
    ArchiveError::Unreadable(cause.to_string())
}

pub struct Member {
    /// As the archive gives it: not safe to join to a path. Empty for a lone compressed file.
    pub name: String,
    /// For a link, its target.
    pub bytes: Vec<u8>,
    pub is_link: bool,
    pub is_executable: bool,
}

/// Gives each file and link of a zip, tar, gzip or zstd archive to `visit`, with the budget left.
pub fn walk(
    bytes: &[u8],
    budget: &mut Budget,
    visit: &mut dyn FnMut(Member, &mut Budget),
) -> Result<(), ArchiveError> {
    let before = budget.bytes;
    let inner = match Format::of(bytes) {
        Format::Zip => return walk_zip(bytes, budget, visit),
        Format::Tar => return walk_tar(bytes, budget, visit),
        Format::Gzip => take(flate2::read::MultiGzDecoder::new(bytes), budget)?,
        Format::Zstd => take(zstd::Decoder::new(bytes).map_err(unreadable)?, budget)?,
        Format::OtherArchive(kind) => return Err(unreadable(format!("{kind} is not supported"))),
        _ => return Err(unreadable("it is neither zip nor tar")),
    };
    if Format::of(&inner) == Format::Tar {
        // The members are charged as they are read.
        budget.bytes = before;
        return walk_tar(&inner, budget, visit);
    }
    visit(Member { name: String::new(), bytes: inner, is_link: false, is_executable: false }, budget);
    Ok(())
}

fn take(reader: impl Read, budget: &mut Budget) -> Result<Vec<u8>, ArchiveError> {
    budget.members =
        budget.members.checked_sub(1).ok_or_else(|| unreadable("it holds more files than the limit"))?;
    let mut bytes = Vec::new();
    let read = reader.take(budget.bytes.saturating_add(1)).read_to_end(&mut bytes);
    let left = budget.bytes.checked_sub(bytes.len() as u64);
    budget.bytes = left.unwrap_or(0);
    read.map_err(unreadable)?;
    left.map(|_| bytes).ok_or_else(|| unreadable("it unpacks to more than the size limit"))
}

fn walk_zip(
    bytes: &[u8],
    budget: &mut Budget,
    visit: &mut dyn FnMut(Member, &mut Budget),
) -> Result<(), ArchiveError> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(unreadable)?;
    if archive.has_duplicate_names() {
        return Err(unreadable("two of its files have one name"));
    }
    // One bad member must not hide the others.
    let mut outcome = Ok(());
    for index in 0..archive.len() {
        let member = match archive.by_index(index) {
            Ok(file) if file.is_dir() => continue,
            Ok(file) => {
                let name = String::from_utf8_lossy(file.name_raw()).into_owned();
                let (is_link, is_executable) =
                    (file.is_symlink(), file.unix_mode().unwrap_or(0) & 0o100 != 0);
                take(file, budget).map(|bytes| Member { name, bytes, is_link, is_executable })
            }
            Err(error) if error.to_string().to_lowercase().contains("password") => {
                Err(ArchiveError::Encrypted)
            }
            Err(error) => Err(unreadable(error)),
        };
        match member {
            Ok(member) => visit(member, budget),
            Err(error) if budget.bytes == 0 || budget.members == 0 => return Err(error),
            Err(error) => outcome = outcome.and(Err(error)),
        }
    }
    outcome
}

fn walk_tar(
    bytes: &[u8],
    budget: &mut Budget,
    visit: &mut dyn FnMut(Member, &mut Budget),
) -> Result<(), ArchiveError> {
    let mut archive = tar::Archive::new(bytes);
    // Otherwise a second archive could hide behind the first one's end marker.
    archive.set_ignore_zeros(true);
    for entry in archive.entries().map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        let kind = entry.header().entry_type();
        if kind.is_dir() || kind.is_pax_global_extensions() {
            continue;
        }
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let is_executable = entry.header().mode().unwrap_or(0) & 0o100 != 0;
        let is_link = kind.is_symlink() || kind.is_hard_link();
        let bytes = match entry.link_name_bytes().filter(|_| is_link).map(|target| target.into_owned()) {
            Some(target) => take(target.as_slice(), budget)?,
            None => take(entry, budget)?,
        };
        visit(Member { name, bytes, is_link, is_executable }, budget);
    }
    Ok(())
}
