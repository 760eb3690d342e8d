//! Files mapped for reading. The only user of `memmap2`.

use std::fs::File;
use std::io;

use memmap2::MmapOptions;

pub type Mapped = memmap2::Mmap;

/// Pages are read as they are touched.
pub fn map(file: &File) -> io::Result<Mapped> {
    map_with(&MmapOptions::new(), file)
}

/// Pages are read at once, which spares a fault for each.
pub fn map_for_one_pass(file: &File) -> io::Result<Mapped> {
    map_with(MmapOptions::new().populate(), file)
}

#[expect(unsafe_code)]
fn map_with(options: &MmapOptions, file: &File) -> io::Result<Mapped> {
    // SAFETY: the mapping is read-only, and a store's files are replaced but never changed. Another
    // process can still change a file under it, which Rust leaves undefined; in practice that gives
    // stale bytes, or SIGBUS, which `exit_on_truncated_mapping` turns into a message. For skills'
    // files, `--mmap never` avoids both.
    unsafe { options.map(file) }
}
