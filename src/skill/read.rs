//! Reading one file: opened once, never through a link, never waited for.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use rustix::fs::{FileType, Mode, OFlags};

use crate::model::{Digest, labels};

/// A larger file is not scanned.
pub const LARGEST_FILE: u64 = 32 << 20;
/// A larger file is not even hashed.
const LARGEST_HASHED: u64 = 1 << 30;
/// Below this, reading into a reused buffer is faster than mapping.
const SMALLEST_MAPPED: u64 = 1 << 20;
const HEAD_BYTES: u64 = 8192;
const CHUNK_BYTES: u64 = 4 << 20;

labels! {
    #[derive(Default)]
    pub enum Mmap {
        #[default]
        Auto = "auto",
        Always = "always",
        Never = "never",
    }
}

pub enum Contents<'a> {
    Whole(&'a [u8]),
    /// Past [`LARGEST_FILE`]. Its first bytes tell what kind of file it is.
    Oversized {
        size: u64,
        head: &'a [u8],
        digest: Option<Digest>,
        /// Whether an archive may lie further in.
        may_hold_archive: bool,
    },
}

impl Contents<'_> {
    pub fn size(&self) -> u64 {
        match self {
            Self::Whole(bytes) => bytes.len() as u64,
            Self::Oversized { size, .. } => *size,
        }
    }

    pub fn digest(&self) -> Option<Digest> {
        match self {
            Self::Whole(bytes) => Some(Digest::of(bytes)),
            Self::Oversized { digest, .. } => *digest,
        }
    }
}

/// Hands a file's contents to `consume`. `buffer` is kept between calls to save allocations.
pub fn read_file<T>(
    path: &Path,
    mmap: Mmap,
    buffer: &mut Vec<u8>,
    consume: impl FnOnce(Contents) -> T,
) -> io::Result<T> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOFOLLOW | OFlags::NOCTTY | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    let stat = rustix::fs::fstat(&file)?;
    if FileType::from_raw_mode(stat.st_mode) != FileType::RegularFile {
        return Err(io::Error::other("not a regular file"));
    }
    let size = stat.st_size as u64;
    buffer.clear();
    if size > LARGEST_FILE {
        (&file).take(HEAD_BYTES).read_to_end(buffer)?;
        let (digest, may_hold_archive) = match size {
            ..=LARGEST_HASHED => skim(buffer, file.take(LARGEST_HASHED))?,
            _ => (None, true),
        };
        return Ok(consume(Contents::Oversized { size, head: buffer, digest, may_hold_archive }));
    }
    if (mmap == Mmap::Always || (mmap == Mmap::Auto && size >= SMALLEST_MAPPED))
        && let Ok(mapping) = crate::disk::map_for_one_pass(&file)
    {
        return Ok(consume(Contents::Whole(&mapping)));
    }
    // With room for one byte more, a read that gives exactly `size` has also shown the end.
    buffer.reserve(size as usize + 1);
    if rustix::io::read(&file, rustix::buffer::spare_capacity(buffer))? as u64 != size {
        file.take(LARGEST_FILE).read_to_end(buffer)?;
        if buffer.len() as u64 > LARGEST_FILE {
            return Err(io::Error::other("grew while it was being read"));
        }
    }
    Ok(consume(Contents::Whole(buffer)))
}

/// Hashes a file that is too large to hold, and looks for an archive in it.
fn skim(head: &[u8], mut rest: impl Read) -> io::Result<(Option<Digest>, bool)> {
    let (mut hasher, mut window, mut has_archive) = (blake3::Hasher::new(), head.to_vec(), false);
    hasher.update(head);
    loop {
        let kept = window.len();
        if rest.by_ref().take(CHUNK_BYTES).read_to_end(&mut window)? == 0 {
            return Ok((Some(hasher.finalize().into()), has_archive));
        }
        hasher.update(&window[kept..]);
        has_archive = has_archive || super::embedded::search(&window).is_some();
        // An archive's first bytes may lie across two chunks.
        window.drain(..window.len().saturating_sub(super::embedded::TRIAL_INPUT));
    }
}

/// Makes a file that is cut short while mapped end the program with a message and `exit_code`.
#[expect(unsafe_code)]
pub fn exit_on_truncated_mapping(exit_code: u8) {
    unsafe extern "C" {
        safe fn _exit(code: i32) -> !;
    }
    let stderr = io::stderr();
    let report = move || {
        let message = b"error: a file was cut short while it was mapped. The store is unchanged; \
                        run again, or use --mmap never\n";
        let _ = rustix::io::write(&stderr, message);
        _exit(exit_code.into());
    };
    // SAFETY: the handler calls only `write` and `_exit`, which are async-signal-safe, and never
    // returns to the faulting instruction. Without the handler the signal just kills the program.
    let _ = unsafe {
        signal_hook_registry::register_signal_unchecked(rustix::process::Signal::BUS.as_raw(), report)
    };
}
