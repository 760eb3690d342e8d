//! A file of plain arrays, read through a mapping: the form of every index but Tantivy's and the graph.
//!
//! It is the arrays end to end, then an [`Extent`] for each, then a [`Tail`]. It is replaced whole.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::disk::{FileLock, Mapped, create_private_dir, map};
use crate::model::{AtPath, Digest, Observer, Result};

/// Also tells a file from a machine with another byte order.
const MAGIC: u64 = u64::from_be_bytes(*b"catarr01");
const ALIGNMENT: usize = 64;
const BUFFER_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
struct Extent {
    start: u64,
    end: u64,
    checksum: u64,
}

#[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
struct Tail {
    stamp: [u8; 32],
    count: u32,
    /// Of the extents.
    checksum: u32,
    magic: u64,
}

/// Another version may read text otherwise, so it trusts none of these files.
fn sealed(stamp: &str) -> [u8; 32] {
    Digest::of(format!("{} {stamp}", env!("CARGO_PKG_VERSION")).as_bytes()).0
}

pub(super) struct Arrays {
    bytes: Mapped,
    extents: Vec<Extent>,
}

impl Arrays {
    /// The file, if it was made for `stamp`, which names all that it depends on, and is whole.
    pub fn open(path: &Path, stamp: &str, observer: &dyn Observer) -> Option<Self> {
        Self::open_first(usize::MAX, path, stamp, observer)
    }

    /// Its first `count` arrays alone, so that the others need not be checked.
    pub fn open_first(count: usize, path: &Path, stamp: &str, observer: &dyn Observer) -> Option<Self> {
        let bytes = map(&File::open(path).ok()?).ok()?;
        let tail = Tail::read_from_suffix(&bytes).ok().filter(|(_, tail)| tail.magic == MAGIC);
        if tail.as_ref().is_some_and(|(_, tail)| tail.stamp != sealed(stamp)) {
            return None;
        }
        let extents = tail.and_then(|(rest, tail)| {
            let (_, extents) = <[Extent]>::ref_from_suffix_with_elems(rest, tail.count as usize).ok()?;
            let is_whole = |extent: &Extent| {
                let array = rest.get(extent.start as usize..extent.end as usize);
                array.is_some_and(|array| u64::from(crc32fast::hash(array)) == extent.checksum)
            };
            let wanted = &extents[..count.min(extents.len())];
            (crc32fast::hash(extents.as_bytes()) == tail.checksum && wanted.iter().all(is_whole))
                .then(|| wanted.to_vec())
        });
        if extents.is_none() {
            let name = path.file_name().unwrap_or_default().display();
            observer.note(&format!("the index of {name} is damaged; rebuilding it"));
        }
        Some(Self { extents: extents?, bytes })
    }

    /// Empty if there is no such array.
    pub fn get<T: FromBytes + Immutable>(&self, number: usize) -> &[T] {
        let bytes =
            self.extents.get(number).map(|extent| &self.bytes[extent.start as usize..extent.end as usize]);
        bytes.and_then(|bytes| <[T]>::ref_from_bytes(bytes).ok()).unwrap_or_default()
    }
}

pub(super) struct ArraysWriter {
    file: BufWriter<File>,
    path: PathBuf,
    /// Held on the partial file. A file with no name needs none.
    lock: Option<FileLock>,
    extents: Vec<Extent>,
    start: u64,
    written: u64,
    checksum: crc32fast::Hasher,
}

impl ArraysWriter {
    pub fn create(path: &Path) -> Result<Self> {
        path.parent().map_or(Ok(()), create_private_dir)?;
        let lock = FileLock::acquire(&path.with_extension("lock"), || {})?;
        let partial = path.with_extension("partial");
        let file = File::options().read(true).write(true).create(true).truncate(true).open(&partial);
        Ok(Self::new(file.at(&partial)?, path.into(), Some(lock)))
    }

    /// For a store that cannot be written: the file goes when its mapping does.
    pub fn unnamed() -> Result<Self> {
        let dir = std::env::temp_dir();
        Ok(Self::new(tempfile::tempfile().at(&dir)?, dir, None))
    }

    fn new(file: File, path: PathBuf, lock: Option<FileLock>) -> Self {
        let file = BufWriter::with_capacity(BUFFER_BYTES, file);
        Self {
            file,
            path,
            lock,
            extents: Vec::new(),
            start: 0,
            written: 0,
            checksum: crc32fast::Hasher::new(),
        }
    }

    /// Adds to the array that is being written.
    pub fn extend<T: IntoBytes + Immutable>(&mut self, values: &[T]) -> Result<()> {
        self.checksum.update(values.as_bytes());
        self.written += values.as_bytes().len() as u64;
        self.file.write_all(values.as_bytes()).at(&self.path)
    }

    /// Adds the last values of that array, and starts the next.
    pub fn end_with<T: IntoBytes + Immutable>(&mut self, values: &[T]) -> Result<()> {
        self.extend(values)?;
        let checksum = std::mem::take(&mut self.checksum).finalize().into();
        self.extents.push(Extent { start: self.start, end: self.written, checksum });
        self.start = self.written.next_multiple_of(ALIGNMENT as u64);
        let padding = self.start - std::mem::replace(&mut self.written, self.start);
        self.file.write_all(&[0; ALIGNMENT][..padding as usize]).at(&self.path)
    }

    /// Nothing is synced: what a power cut damages fails its checksum.
    pub fn finish(mut self, stamp: &str) -> Result<Arrays> {
        let (count, checksum) = (self.extents.len() as u32, crc32fast::hash(self.extents.as_bytes()));
        let tail = Tail { stamp: sealed(stamp), count, checksum, magic: MAGIC };
        let ending = [self.extents.as_bytes(), tail.as_bytes()].concat();
        self.file.write_all(&ending).and_then(|()| self.file.flush()).at(&self.path)?;
        if self.lock.is_some() {
            fs::rename(self.path.with_extension("partial"), &self.path).at(&self.path)?;
        }
        Ok(Arrays { bytes: map(self.file.get_ref()).at(&self.path)?, extents: self.extents })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Silent;

    #[test]
    fn damage_anywhere_or_another_stamp_never_gives_a_wrong_array() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("numbers");
        let mut writer = ArraysWriter::create(&path).unwrap();
        writer.end_with(&[1u8, 2, 3]).and_then(|()| writer.end_with(&[4u64, 5])).unwrap();
        writer.finish("now").unwrap();
        let read = |stamp| {
            let arrays = Arrays::open(&path, stamp, &Silent)?;
            Some((arrays.get::<u8>(0).to_vec(), arrays.get::<u64>(1).to_vec()))
        };
        let expected = Some((vec![1, 2, 3], vec![4, 5]));
        assert_eq!((read("now"), read("then")), (expected.clone(), None));
        let whole = fs::read(&path).unwrap();
        for (at, flipped) in (0..whole.len()).flat_map(|at| [1, 2, 3, 0x55].map(|flipped| (at, flipped))) {
            let mut damaged = whole.clone();
            damaged[at] ^= flipped;
            for bytes in [&damaged[..], &whole[..at]] {
                fs::write(&path, bytes).unwrap();
                assert!([&expected, &None].contains(&&read("now")), "byte {at}");
            }
        }
    }
}
