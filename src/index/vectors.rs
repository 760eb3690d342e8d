//! Vectors in memory, and their cache in a store, by model and text.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Embedder, cosine};
use crate::disk::{FileLock, create_private_dir, write_atomically};
use crate::model::{AtPath, Digest, Observer, Result};
use crate::store::{Packs, Store};

/// Work that a kill can lose: about a minute of one core.
const TEXTS_PER_PACK: usize = 2048;
/// Unused vectors are dropped once they outnumber both this and those in use.
const SPARE_VECTORS: usize = 10_000;
const STAMP_FILE: &str = "model.json";
const FORMAT_VERSION: u32 = 1;

/// Vectors of length 1, end to end.
#[derive(Default)]
pub struct Vectors {
    width: usize,
    values: Vec<f32>,
}

impl Vectors {
    pub fn push(&mut self, vector: &[f32]) {
        self.width = vector.len();
        self.values.extend_from_slice(vector);
    }

    pub fn count(&self) -> usize {
        self.values.len().checked_div(self.width).unwrap_or(0)
    }

    pub fn get(&self, at: usize) -> &[f32] {
        &self.values[at * self.width..][..self.width]
    }

    pub fn cosine(&self, a: usize, b: usize) -> f64 {
        cosine(self.get(a), self.get(b))
    }

    pub(super) fn digest(&self) -> Digest {
        let mut hasher = blake3::Hasher::new();
        for block in self.values.chunks(16 << 10) {
            hasher.update(&to_bytes(block));
        }
        hasher.finalize().into()
    }
}

fn to_bytes(vector: &[f32]) -> Vec<u8> {
    vector.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn from_bytes(bytes: &[u8]) -> Vec<f32> {
    bytes.as_chunks().0.iter().map(|value| f32::from_le_bytes(*value)).collect()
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

    pub fn write(&self, store: &Store) -> Result<()> {
        let path = store.index_dir().join(STAMP_FILE);
        create_private_dir(&store.index_dir())?;
        write_atomically(&path, &serde_json::to_vec_pretty(self).at(&path)?)
    }
}

/// It has a lock of its own, held for moments, so `search` need not wait for a night's run.
pub(super) struct VectorCache {
    dir: PathBuf,
}

impl VectorCache {
    pub fn new(store: &Store, model: &ModelStamp) -> Self {
        Self { dir: store.cache_dir().join("vectors").join(&model.id) }
    }

    /// What is kept for each text.
    pub fn get(&self, texts: &[&str]) -> Result<Vec<Option<Vec<f32>>>> {
        // A store that cannot be written has no writer to wait for.
        let _lock = lock(&self.dir).ok();
        let packs = Packs::open(&self.dir)?;
        Ok(texts.iter().map(|text| packs.get(&key(text)).map(|bytes| from_bytes(&bytes))).collect())
    }

    pub fn put<'a>(&self, vectors: impl Iterator<Item = (&'a str, &'a Vec<f32>)>) -> Result<()> {
        let _lock = lock(&self.dir)?;
        let packs = Packs::open(&self.dir)?;
        for (text, vector) in vectors {
            packs.put(&key(text), &to_bytes(vector))?;
        }
        packs.seal()
    }

    /// Embeds each text whose place in `vectors` is empty, and keeps the result as it goes.
    pub fn fill(
        &self,
        texts: &[&str],
        vectors: &mut [Option<Vec<f32>>],
        embedder: &Embedder,
        observer: &dyn Observer,
    ) -> Result<()> {
        let missing: Vec<usize> = (0..texts.len()).filter(|at| vectors[*at].is_none()).collect();
        let mut can_keep = true;
        observer.begin("embedding", missing.len() as u64);
        for batch in missing.chunks(TEXTS_PER_PACK) {
            let batch_texts: Vec<&str> = batch.iter().map(|at| texts[*at]).collect();
            let made = embedder.embed_all(&batch_texts, observer)?;
            if can_keep && let Err(cause) = self.put(batch_texts.into_iter().zip(&made)) {
                observer.warn(&format!("the new vectors cannot be kept, and will be made again: {cause}"));
                can_keep = false;
            }
            for (at, vector) in batch.iter().zip(made) {
                vectors[*at] = Some(vector);
            }
        }
        observer.end();
        Ok(())
    }

    /// Drops the vectors of other texts, once they are many.
    pub fn trim_to(&self, texts: &[&str]) -> Result<()> {
        let _lock = lock(&self.dir)?;
        let packs = Packs::open(&self.dir)?;
        if packs.sealed_count() <= texts.len() + texts.len().max(SPARE_VECTORS) {
            return Ok(());
        }
        let used: foldhash::HashSet<_> = texts.iter().map(|text| key(text)).collect();
        packs.retain(|key| used.contains(key))
    }
}

fn key(text: &str) -> [u8; 32] {
    Digest::of(text.as_bytes()).0
}

pub(super) fn lock(dir: &Path) -> Result<FileLock> {
    create_private_dir(dir)?;
    FileLock::acquire(&dir.join(".lock"), || {})
}
