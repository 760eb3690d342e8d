//! Reads archives in memory, within limits.

use std::io::{Cursor, Read};
use std::ops::Range;

use memchr::memmem;

use super::embedded;
use super::format::Format;

const MOST_ARCHIVES_IN_A_FILE: usize = 64;
/// The sizes and checksum that may follow a zip member's data.
const LONGEST_DESCRIPTOR: usize = 24;
const ZIP_END_BYTES: usize = 22;
const AR_HEADER_BYTES: usize = 60;
const LOOSE_BYTES: &str = "the bytes outside the archive";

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

impl Member {
    fn plain(name: &str, bytes: Vec<u8>) -> Self {
        Self { name: name.into(), bytes, is_link: false, is_executable: false }
    }
}

type Visit<'a> = &'a mut dyn FnMut(Member, &mut Budget);

/// Gives each file and link of one archive to `visit`, with the budget left, as a tool would unpack it.
pub fn walk(bytes: &[u8], budget: &mut Budget, visit: Visit) -> Result<(), ArchiveError> {
    open(bytes, 0, budget, visit).map(drop)
}

/// Like [`walk`], for every archive anywhere in `bytes`. If they start with one, whatever belongs to
/// none is a member too; otherwise it is the script or image that carries them, and the caller's to read.
pub fn walk_all(bytes: &[u8], budget: &mut Budget, visit: Visit) -> Result<(), ArchiveError> {
    let has_carrier = !Format::of(bytes).is_archive();
    let (mut parts, mut opened, mut outcome) = (vec![bytes], 0, Ok(()));
    while let Some(part) = parts.pop() {
        if let Some(start) = embedded::find(part) {
            opened += 1;
            if opened > MOST_ARCHIVES_IN_A_FILE {
                return Err(unreadable("the file holds more archives than the limit"));
            }
            parts.extend(open(part, start, budget, visit)?.into_iter().map(|range| &part[range]));
        } else if !has_carrier && part.iter().any(|byte| *byte != 0) {
            if Format::of(part) == Format::UnknownBinary {
                outcome = Err(unreadable(format!("{} bytes of no known kind lie outside it", part.len())));
            }
            visit(Member::plain(LOOSE_BYTES, take(part, budget)?), budget);
        }
    }
    outcome
}

/// Reads the archive at `start`, and gives the ranges of `bytes` that are no part of it.
fn open(
    bytes: &[u8],
    start: usize,
    budget: &mut Budget,
    visit: Visit,
) -> Result<Vec<Range<usize>>, ArchiveError> {
    let mut rest = &bytes[start..];
    match Format::of(rest) {
        // Its offsets may count from the start of the file.
        Format::Zip => return walk_zip(bytes, budget, visit),
        Format::Tar => walk_tar(std::mem::take(&mut rest), budget, visit)?,
        Format::Ar => rest = walk_ar(rest, budget, visit)?,
        Format::Gzip | Format::Zstd => rest = walk_compressed(rest, budget, visit)?,
        Format::OtherArchive(kind) => return Err(unreadable(format!("{kind} is not supported"))),
        _ => return Err(unreadable("it is neither zip nor tar")),
    }
    Ok(vec![0..start, bytes.len() - rest.len()..bytes.len()])
}

/// Streams that follow each other are one file. Gives what follows the last.
fn walk_compressed<'a>(
    mut rest: &'a [u8],
    budget: &mut Budget,
    visit: Visit,
) -> Result<&'a [u8], ArchiveError> {
    let (before, signature, mut inner) = (budget.bytes, &rest[..3], Vec::new());
    while rest.starts_with(signature) {
        let stream = if signature[0] == 0x1F {
            take(flate2::bufread::GzDecoder::new(&mut rest), budget)?
        } else {
            take(zstd::Decoder::with_buffer(&mut rest).map_err(unreadable)?.single_frame(), budget)?
        };
        if inner.is_empty() { inner = stream } else { inner.extend(stream) }
    }
    if Format::of(&inner) == Format::Tar {
        // The members are charged as they are read.
        budget.bytes = before;
        walk_tar(&inner, budget, visit)?;
    } else {
        visit(Member::plain("", inner), budget);
    }
    Ok(rest)
}

/// Gives what follows the last member.
fn walk_ar<'a>(bytes: &'a [u8], budget: &mut Budget, visit: Visit) -> Result<&'a [u8], ArchiveError> {
    let mut rest = &bytes[b"!<arch>\n".len()..];
    while let Some((header, after)) =
        rest.split_at_checked(AR_HEADER_BYTES).filter(|it| it.0.ends_with(b"`\n"))
    {
        let field = |range: Range<usize>| String::from_utf8_lossy(&header[range]).trim().to_owned();
        let size: usize = field(48..58).parse().map_err(|_| unreadable("a member has no size"))?;
        let content = after.get(..size).ok_or_else(|| unreadable("it is cut short"))?;
        // BSD puts a long name before the content.
        let name = field(0..16);
        let name_bytes = name.strip_prefix("#1/").and_then(|length| length.parse().ok());
        let (name, content) = match name_bytes.and_then(|length| content.split_at_checked(length)) {
            Some((name, content)) => (String::from_utf8_lossy(name).into_owned(), content),
            None => (name, content),
        };
        visit(Member::plain(name.trim_matches(['/', '\0']), take(content, budget)?), budget);
        rest = after.get(size + size % 2..).unwrap_or_default();
    }
    Ok(rest)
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

/// Gives the ranges that its directory does not account for.
fn walk_zip(bytes: &[u8], budget: &mut Budget, visit: Visit) -> Result<Vec<Range<usize>>, ArchiveError> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(unreadable)?;
    if archive.has_duplicate_names() {
        return Err(unreadable("two of its files have one name"));
    }
    let directory = (archive.central_directory_start() as usize).min(bytes.len());
    let end = memmem::find(&bytes[directory..], b"PK\x05\x06").ok_or_else(|| unreadable("it has no end"))?;
    let mut covered = vec![(directory, directory + end + ZIP_END_BYTES), (bytes.len(), bytes.len())];
    // One bad member must not hide the others.
    let mut outcome = Ok(());
    for index in 0..archive.len() {
        let file = archive.by_index(index).inspect(|file| {
            let end = file.data_start().unwrap_or(0).saturating_add(file.compressed_size());
            covered.push((file.header_start() as usize, end as usize));
        });
        let member = match file {
            Ok(file) if file.is_dir() && file.size() == 0 => continue,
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
    covered.sort_unstable();
    let (mut gaps, mut reached) = (Vec::new(), 0);
    for (start, end) in covered {
        let is_descriptor = reached > 0 && start <= directory && start <= reached + LONGEST_DESCRIPTOR;
        if start > reached && !is_descriptor {
            gaps.push(reached..start);
        }
        reached = reached.max(end.min(bytes.len()));
    }
    outcome.map(|()| gaps)
}

fn walk_tar(bytes: &[u8], budget: &mut Budget, visit: Visit) -> Result<(), ArchiveError> {
    let mut archive = tar::Archive::new(bytes);
    // Otherwise a second archive could hide behind the first one's end marker.
    archive.set_ignore_zeros(true);
    for entry in archive.entries().map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        let kind = entry.header().entry_type();
        if kind.is_dir() && entry.size() == 0 || kind.is_pax_global_extensions() {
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
