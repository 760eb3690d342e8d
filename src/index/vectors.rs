//! The vectors of a store, kept by model and text, and read through a mapping.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use rayon::prelude::*;
use tempfile::TempDir;
use zerocopy::{FromBytes, IntoBytes};

use super::pair_search::ItemKey;
use super::{Embedder, cosine};
use crate::disk::{FileLock, create_private_dir, write_atomically};
use crate::model::{AtPath, Digest, Error, Observer, Result};
use crate::store::{Key, MappedPacks, Packs, Spot, Store};

/// Work that a kill can lose: under a minute of one core.
const TEXTS_PER_PACK: usize = 4096;
/// Unused vectors are dropped once they outnumber both this and those in use.
const SPARE_VECTORS: usize = 10_000;
const STAMP_FILE: &str = "model.json";
const FORMAT_VERSION: u32 = 2;

/// The vectors, of length 1, of some texts. They are numbered in the order of the texts' keys.
pub struct Vectors {
    model: String,
    packs: MappedPacks,
    texts: Vec<Key>,
    spots: Vec<Spot>,
}

impl Vectors {
    pub fn count(&self) -> usize {
        self.spots.len()
    }

    pub fn get(&self, at: usize) -> &[f32] {
        numbers(self.packs.value(self.spots[at]))
    }

    pub fn cosine(&self, a: usize, b: usize) -> f64 {
        cosine(self.get(a), self.get(b))
    }

    pub(super) fn all(&self) -> Vec<&[f32]> {
        (0..self.count()).map(|at| self.get(at)).collect()
    }

    /// The model's id.
    pub(super) fn model(&self) -> &str {
        &self.model
    }

    pub(super) fn texts(&self) -> &[Key] {
        &self.texts
    }

    /// The vector of any text that the cache has.
    pub(super) fn cached(&self, text: &Key) -> Option<&[f32]> {
        self.packs.find(text).map(|spot| numbers(self.packs.value(spot)))
    }

    /// A key covers the vector too, so a text embedded by another model, or processor, is a new item.
    pub(super) fn item_keys(&self) -> Vec<ItemKey> {
        let key = |(text, spot): (&Key, &Spot)| {
            let mut key = ItemKey::default();
            key[..12].copy_from_slice(&text[..12]);
            key[12..].copy_from_slice(&spot.checksum().to_le_bytes());
            key
        };
        self.texts.iter().zip(&self.spots).map(key).collect()
    }
}

/// A pack of vectors holds nothing else, so each is aligned.
fn numbers(bytes: &[u8]) -> &[f32] {
    <[f32]>::ref_from_bytes(bytes).unwrap_or_default()
}

/// Says which model a store's index was made with.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct ModelStamp {
    format_version: u32,
    pub name: String,
    pub id: String,
}

impl ModelStamp {
    pub fn of(embedder: &Embedder) -> Result<Self> {
        let id = blake3::Hash::from_bytes(embedder.id()?.0).to_hex()[..32].to_owned();
        Ok(Self { format_version: FORMAT_VERSION, name: embedder.name().into(), id })
    }

    pub fn read(store: &Store) -> Option<Self> {
        let stamp: Self = serde_json::from_slice(&fs::read(store.index_dir().join(STAMP_FILE)).ok()?).ok()?;
        // The id names a folder.
        stamp.id.bytes().all(|byte| byte.is_ascii_hexdigit()).then_some(stamp)
    }

    /// The model that the store's index was made with, if the user chose one that is not this.
    /// Under format 1 the same settings gave other vectors: no int8, and no prefix for E5.
    pub fn rival_in(&self, store: &Store) -> Option<Self> {
        let is_forerunner = |old: &Self| {
            old.format_version < FORMAT_VERSION
                && ["", "-int8"].map(Some).contains(&self.name.strip_prefix(&old.name))
        };
        Self::read(store).filter(|old| old.id != self.id && !is_forerunner(old))
    }

    pub fn write(&self, store: &Store) -> Result<()> {
        let path = store.index_dir().join(STAMP_FILE);
        create_private_dir(&store.index_dir())?;
        write_atomically(&path, &serde_json::to_vec_pretty(self).at(&path)?)
    }
}

/// It has a lock of its own, held for moments, so `search` need not wait for a night's run.
pub(super) struct VectorCache {
    model: String,
    dir: PathBuf,
    /// Stands in for a cache that cannot be written.
    copy: Option<TempDir>,
}

impl VectorCache {
    pub fn new(store: &Store, model: &ModelStamp) -> Self {
        Self { model: model.id.clone(), dir: store.cache_dir().join("vectors").join(&model.id), copy: None }
    }

    fn open(&self, wanted: impl Fn(&Key) -> bool) -> Result<Packs> {
        // A store that cannot be written has no writer to wait for.
        let _lock = lock(&self.dir).ok();
        Packs::open_part(&self.dir, wanted)
    }

    /// The vectors of `texts`, which are sorted, or else the places of those that lack one.
    pub fn vectors(&self, texts: &[Key]) -> Result<Result<Vectors, Vec<usize>>> {
        let packs = MappedPacks::of(self.open(|_| true)?)?;
        let spots: Vec<Option<Spot>> = texts.par_iter().map(|text| packs.find(text)).collect();
        Ok(match spots.iter().copied().collect() {
            Some(spots) => Ok(Vectors { model: self.model.clone(), packs, texts: texts.to_vec(), spots }),
            None => Err((0..texts.len()).filter(|at| spots[*at].is_none()).collect()),
        })
    }

    /// What is kept for each of a few texts.
    pub fn get(&self, texts: &[Key]) -> Result<Vec<Option<Vec<f32>>>> {
        let wanted: foldhash::HashSet<&Key> = texts.iter().collect();
        let packs = MappedPacks::of(self.open(|key| wanted.contains(key))?)?;
        Ok(texts
            .iter()
            .map(|text| packs.find(text).map(|spot| numbers(packs.value(spot)).to_vec()))
            .collect())
    }

    fn put<'a>(&self, vectors: impl Iterator<Item = (Key, &'a [u8])>) -> Result<()> {
        let _lock = lock(&self.dir)?;
        let packs = Packs::open(&self.dir)?;
        for (text, vector) in vectors {
            packs.put(&text, vector)?;
        }
        packs.seal()
    }

    /// Adds the vectors of `texts` that only `other` has.
    pub fn take_from(&self, other: &Self, texts: &[Key]) -> Result<()> {
        let (own, theirs) = (MappedPacks::of(self.open(|_| true)?)?, MappedPacks::of(other.open(|_| true)?)?);
        let lacking = texts.iter().filter(|text| own.find(text).is_none());
        self.put(lacking.filter_map(|text| Some((*text, theirs.value(theirs.find(text)?)))))
    }

    /// Embeds the `missing` ones of `texts`, keeping them as it goes, and gives the vectors of all.
    pub fn fill(
        mut self,
        texts: &[Key],
        missing: &[usize],
        text_at: impl Fn(usize) -> String,
        embedder: &Embedder,
        observer: &dyn Observer,
    ) -> Result<Vectors> {
        if let Err(cause) = lock(&self.dir) {
            observer.warn(&format!("the new vectors cannot be kept, and will be made again: {cause}"));
            let dir = tempfile::tempdir().at(&std::env::temp_dir())?;
            let copy = Self { model: self.model.clone(), dir: dir.path().into(), copy: None };
            copy.take_from(&self, texts)?;
            (self.dir, self.copy) = (copy.dir, Some(dir));
        }
        let (started, mut done) = (Instant::now(), 0);
        observer.begin("embedding", missing.len() as u64);
        for batch in missing.chunks(TEXTS_PER_PACK) {
            let written: Vec<String> = batch.iter().map(|at| text_at(*at)).collect();
            let made =
                embedder.embed_all(&written.iter().map(String::as_str).collect::<Vec<_>>(), observer)?;
            self.put(batch.iter().zip(&made).map(|(at, vector)| (texts[*at], vector.as_bytes())))?;
            done += batch.len();
            // A log has no progress bar.
            if let left @ 1.. = missing.len() - done {
                let minutes = (started.elapsed().as_secs_f64() / 60.0 * left as f64 / done as f64).ceil();
                observer.note(&format!("embedded {done} of {}; about {minutes} min left", missing.len()));
            }
        }
        observer.end();
        self.vectors(texts)?
            .map_err(|_| Error::unfinished("the store's vectors changed under this command. Run it again"))
    }

    /// Drops the vectors of other texts, once they are many. `texts` are sorted.
    pub fn trim_to(&self, texts: &[Key]) -> Result<()> {
        let _lock = lock(&self.dir)?;
        let packs = Packs::open(&self.dir)?;
        if packs.sealed_count() <= texts.len() + texts.len().max(SPARE_VECTORS) {
            return Ok(());
        }
        packs.retain(|key| texts.binary_search(key).is_ok())
    }
}

pub(super) fn text_key(text: &str) -> Key {
    Digest::of(text.as_bytes()).0
}

pub(super) fn lock(dir: &Path) -> Result<FileLock> {
    create_private_dir(dir)?;
    FileLock::acquire(&dir.join(".lock"), || {})
}
