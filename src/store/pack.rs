//! Many small values in few files: a file each would cost more than scanning them.
//!
//! A pack is its values end to end, then 48 bytes for each (key, offset, length, CRC-32), then
//! their count and [`MAGIC`]. Numbers are little-endian. A pack never changes once it has its name.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;

use crate::disk::{Mapped, map};
use crate::model::{AtPath, Result};

pub type Key = [u8; 32];

const MAGIC: &[u8; 8] = b"catpack1";
const ENTRY_BYTES: usize = 48;
const ENTRIES_AT_A_TIME: usize = 4096;
const BUFFER_BYTES: usize = 1 << 20;
/// More packs than this are joined when the next is sealed, to bound open files.
const MOST_PACKS: usize = 32;
const UNSEALED: &str = "unsealed";

#[derive(Clone, Copy)]
struct Place {
    offset: u64,
    length: u32,
    checksum: u32,
}

impl Place {
    fn read_from(self, file: &File) -> Option<Vec<u8>> {
        let mut value = vec![0; self.length as usize];
        file.read_exact_at(&mut value, self.offset).ok()?;
        (crc32fast::hash(&value) == self.checksum).then_some(value)
    }
}

/// The pack being written. Its last bytes are still in `buffer`.
#[derive(Default)]
struct Unsealed {
    file: Option<File>,
    written: u64,
    buffer: Vec<u8>,
    places: HashMap<Key, Place>,
}

/// A folder of packs, read as one map. Only the store's writer may `put`, `seal` or `retain`.
pub struct Packs {
    dir: PathBuf,
    sealed: Vec<(PathBuf, File)>,
    places: HashMap<Key, (u32, Place)>,
    unsealed: Mutex<Unsealed>,
}

impl Packs {
    /// A damaged pack or value counts as absent.
    pub fn open(dir: &Path) -> Result<Self> {
        Self::open_part(dir, |_| true)
    }

    /// For reading a few values: it knows of no key but those that are `wanted`.
    pub fn open_part(dir: &Path, wanted: impl Fn(&Key) -> bool) -> Result<Self> {
        let mut packs = Self {
            dir: dir.into(),
            sealed: Vec::new(),
            places: HashMap::default(),
            unsealed: Mutex::default(),
        };
        let mut paths: Vec<PathBuf> = match fs::read_dir(dir) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Vec::new(),
            entries => entries.at(dir)?.flatten().map(|entry| entry.path()).collect(),
        };
        paths.sort();
        for path in paths.into_iter().filter(|path| pack_number(path).is_some()) {
            let file = File::open(&path).at(&path)?;
            let number = packs.sealed.len() as u32;
            let entries = read_entries(&file, &wanted).unwrap_or_default();
            packs.places.extend(entries.into_iter().map(|(key, place)| (key, (number, place))));
            packs.sealed.push((path, file));
        }
        Ok(packs)
    }

    fn unsealed(&self) -> MutexGuard<'_, Unsealed> {
        self.unsealed.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// How many values the sealed packs hold.
    pub fn sealed_count(&self) -> usize {
        self.places.len()
    }

    pub fn lists(&self, key: &Key) -> bool {
        self.places.contains_key(key) || self.unsealed().places.contains_key(key)
    }

    pub fn get(&self, key: &Key) -> Option<Vec<u8>> {
        let sealed =
            self.places.get(key).and_then(|(pack, place)| place.read_from(&self.sealed[*pack as usize].1));
        sealed.or_else(|| {
            let unsealed = self.unsealed();
            let place = *unsealed.places.get(key)?;
            match place.offset.checked_sub(unsealed.written) {
                Some(at) => Some(unsealed.buffer[at as usize..][..place.length as usize].to_vec()),
                None => place.read_from(unsealed.file.as_ref()?),
            }
        })
    }

    /// Adds a value, which shadows any sealed one with its key. It lasts only once sealed.
    pub fn put(&self, key: &Key, value: &[u8]) -> Result<()> {
        let checksum = crc32fast::hash(value);
        let length = u32::try_from(value.len()).at(&self.dir)?;
        let mut unsealed = self.unsealed();
        if unsealed.places.contains_key(key) {
            return Ok(());
        }
        let offset = unsealed.written + unsealed.buffer.len() as u64;
        unsealed.places.insert(*key, Place { offset, length, checksum });
        unsealed.buffer.extend_from_slice(value);
        if unsealed.buffer.len() >= BUFFER_BYTES {
            self.flush(&mut unsealed)?;
        }
        Ok(())
    }

    fn flush(&self, unsealed: &mut Unsealed) -> Result<()> {
        let path = self.dir.join(UNSEALED);
        let file = match &mut unsealed.file {
            Some(file) => file,
            none => {
                crate::disk::create_private_dir(&self.dir)?;
                none.insert(
                    File::options()
                        .read(true)
                        .write(true)
                        .create(true)
                        .truncate(true)
                        .open(&path)
                        .at(&path)?,
                )
            }
        };
        file.write_all(&unsealed.buffer).at(&path)?;
        unsealed.written += unsealed.buffer.len() as u64;
        unsealed.buffer.clear();
        Ok(())
    }

    /// Makes what was `put` last.
    pub fn seal(self) -> Result<()> {
        if self.sealed.len() >= MOST_PACKS {
            return self.retain(|_| true);
        }
        self.write_pack()
    }

    /// Seals what was `put`, and drops each older value that `keep` refuses.
    pub fn retain(self, keep: impl Fn(&Key) -> bool) -> Result<()> {
        let mut kept: Vec<_> = self.places.iter().filter(|(key, _)| keep(key)).collect();
        kept.sort_by_key(|(_, (pack, place))| (*pack, place.offset));
        for (key, (pack, place)) in kept {
            if let Some(value) = place.read_from(&self.sealed[*pack as usize].1) {
                self.put(key, &value)?;
            }
        }
        self.write_pack()?;
        self.sealed.iter().try_for_each(|(path, _)| fs::remove_file(path).at(path))
    }

    fn write_pack(&self) -> Result<()> {
        let unsealed = &mut *self.unsealed();
        if unsealed.places.is_empty() {
            return Ok(());
        }
        for (key, place) in &unsealed.places {
            unsealed.buffer.extend(key);
            unsealed.buffer.extend(place.offset.to_le_bytes());
            unsealed.buffer.extend(place.length.to_le_bytes());
            unsealed.buffer.extend(place.checksum.to_le_bytes());
        }
        unsealed.buffer.extend((unsealed.places.len() as u64).to_le_bytes());
        unsealed.buffer.extend(MAGIC);
        self.flush(unsealed)?;
        let number = self.sealed.last().and_then(|(path, _)| pack_number(path)).map_or(0, |last| last + 1);
        let path = self.dir.join(format!("{number:08}.pack"));
        unsealed.file.as_ref().map_or(Ok(()), File::sync_all).at(&path)?;
        fs::rename(self.dir.join(UNSEALED), &path).at(&path)?;
        crate::disk::sync_dir(&self.dir)
    }
}

/// The sealed packs, mapped, for values that are read again and again.
pub struct MappedPacks {
    packs: Packs,
    files: Vec<Mapped>,
}

/// Where a value that passed its checksum lies in [`MappedPacks`].
#[derive(Clone, Copy)]
pub struct Spot(u32, Place);

impl Spot {
    pub fn checksum(self) -> u32 {
        self.1.checksum
    }
}

impl MappedPacks {
    pub fn of(packs: Packs) -> Result<Self> {
        let files = packs.sealed.iter().map(|(path, file)| map(file).at(path)).collect::<Result<_>>()?;
        Ok(Self { packs, files })
    }

    pub fn find(&self, key: &Key) -> Option<Spot> {
        let spot = self.packs.places.get(key).map(|(pack, place)| Spot(*pack, *place))?;
        (crc32fast::hash(self.value(spot)) == spot.checksum()).then_some(spot)
    }

    pub fn value(&self, Spot(pack, place): Spot) -> &[u8] {
        &self.files[pack as usize][place.offset as usize..][..place.length as usize]
    }
}

impl Drop for Packs {
    fn drop(&mut self) {
        // Gives the space back after a failure; after `seal` there is nothing to remove.
        if self.unsealed().file.is_some() {
            let _ = fs::remove_file(self.dir.join(UNSEALED));
        }
    }
}

fn pack_number(path: &Path) -> Option<u64> {
    path.file_name()?.to_str()?.strip_suffix(".pack")?.parse().ok()
}

fn read_entries(file: &File, wanted: impl Fn(&Key) -> bool) -> Option<Vec<(Key, Place)>> {
    let tail_at = file.metadata().ok()?.len().checked_sub(16)?;
    let mut tail = [0; 16];
    file.read_exact_at(&mut tail, tail_at).ok()?;
    let count = u64::from_le_bytes(tail.strip_suffix(MAGIC)?.try_into().ok()?);
    let values_end = tail_at.checked_sub(count.checked_mul(ENTRY_BYTES as u64)?)?;
    let parse = |entry: &[u8; ENTRY_BYTES]| {
        let place = Place {
            offset: u64::from_le_bytes(entry[32..40].try_into().ok()?),
            length: u32::from_le_bytes(entry[40..44].try_into().ok()?),
            checksum: u32::from_le_bytes(entry[44..].try_into().ok()?),
        };
        (place.offset.checked_add(place.length.into())? <= values_end)
            .then_some((*entry.first_chunk()?, place))
    };
    let (mut found, mut entries) = (Vec::new(), Vec::new());
    for from in (values_end..tail_at).step_by(ENTRIES_AT_A_TIME * ENTRY_BYTES) {
        entries.resize((ENTRIES_AT_A_TIME * ENTRY_BYTES).min((tail_at - from) as usize), 0);
        file.read_exact_at(&mut entries, from).ok()?;
        found.extend(entries.as_chunks().0.iter().filter_map(parse).filter(|(key, _)| wanted(key)));
    }
    Some(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_readable_before_and_after_sealing() {
        let dir = tempfile::tempdir().unwrap();
        let packs = Packs::open(dir.path()).unwrap();
        let large = vec![7; BUFFER_BYTES];
        packs.put(&[1; 32], &large).unwrap();
        packs.put(&[2; 32], b"small").unwrap();
        let holds_both = |packs: &Packs| {
            packs.get(&[1; 32]).as_ref() == Some(&large) && packs.get(&[2; 32]).unwrap() == b"small"
        };
        assert!(holds_both(&packs));
        packs.seal().unwrap();

        let packs = Packs::open(dir.path()).unwrap();
        assert!(holds_both(&packs));
        packs.retain(|key| key[0] == 2).unwrap();
        let packs = Packs::open(dir.path()).unwrap();
        assert!(packs.get(&[1; 32]).is_none() && packs.get(&[2; 32]).is_some());
    }

    #[test]
    fn damage_anywhere_never_gives_a_wrong_value() {
        let dir = tempfile::tempdir().unwrap();
        let packs = Packs::open(dir.path()).unwrap();
        packs.put(&[1; 32], b"value").unwrap();
        packs.seal().unwrap();
        let path = dir.path().join("00000000.pack");
        let whole = fs::read(&path).unwrap();
        for at in 0..whole.len() {
            let mut damaged = whole.clone();
            damaged[at] ^= 0x55;
            fs::write(&path, damaged).unwrap();
            assert_eq!(Packs::open(dir.path()).unwrap().get(&[1; 32]), None, "byte {at}");
        }
    }
}
