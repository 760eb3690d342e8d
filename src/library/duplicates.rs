//! Copies and overlaps within one library, by the same measures as `dedupe`.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::Entry;
use crate::index::{Embedder, Shingles, cosine, unreadable};
use crate::model::{Digest, DuplicateKind, Observer, Result};
use crate::skill::body_of;

pub struct Comparer {
    /// Without one, only copies are found.
    pub embedder: Option<Embedder>,
    /// Keeps each description's vector, which costs far more than the rest of an install.
    pub vector_cache: Option<PathBuf>,
    pub threshold: f64,
}

pub(super) struct Profile {
    pub entry: Entry,
    shingles: Shingles,
    pub vector: Option<Vec<f32>>,
}

/// A skill of the library that another resembles.
#[derive(Debug, Clone, serde::Serialize)]
pub struct Resemblance {
    pub path: String,
    pub kind: DuplicateKind,
    pub similarity: f64,
}

impl Comparer {
    pub(super) fn profiles(&self, entries: Vec<Entry>, observer: &dyn Observer) -> Vec<Profile> {
        let vectors = self.vectors(&entries, observer).unwrap_or_else(|error| {
            observer.warn(&format!("overlaps were not looked for: {error}"));
            vec![None; entries.len()]
        });
        let profile = |(entry, vector): (Entry, _)| Profile {
            shingles: Shingles::of(body_of(&entry.text)),
            vector,
            entry,
        };
        entries.into_par_iter().zip(vectors).map(profile).collect()
    }

    /// How `other` resembles `one`, if it does.
    pub(super) fn compare(&self, one: &Profile, other: &Profile) -> Option<Resemblance> {
        let found = |kind, similarity: f64| {
            (similarity >= self.threshold).then(|| Resemblance {
                path: other.entry.path.clone(),
                kind,
                similarity,
            })
        };
        if one.entry.holds(&other.entry) || other.entry.holds(&one.entry) {
            return None;
        }
        let sizes = [one.shingles.hashes().len(), other.shingles.hashes().len()].map(|size| size as f64);
        let similarity = if !one.entry.text.is_empty() && one.entry.text == other.entry.text {
            1.0
        } else if sizes[0].min(sizes[1]) / sizes[0].max(sizes[1]) >= self.threshold {
            one.shingles.compare(&other.shingles).similarity()
        } else {
            0.0
        };
        found(DuplicateKind::Copy, similarity)
            .or_else(|| found(DuplicateKind::Overlap, cosine(one.vector.as_ref()?, other.vector.as_ref()?)))
    }

    fn vectors(&self, entries: &[Entry], observer: &dyn Observer) -> Result<Vec<Option<Vec<f32>>>> {
        let mut vectors = vec![None; entries.len()];
        let Some(embedder) = self.embedder.as_ref().filter(|_| !entries.is_empty()) else {
            return Ok(vectors);
        };
        let (model, only_english) = (embedder.id()?, embedder.reads_only_english()?);
        let mut missing = Vec::new();
        for (at, entry) in entries.iter().enumerate() {
            if unreadable(&entry.name, entry.description.as_deref().unwrap_or_default(), only_english)
                .is_none()
            {
                let text = entry.listing();
                let key = Digest::of(format!("{model}{text}").as_bytes()).to_string().replace(':', "-");
                let file = self.vector_cache.as_ref().map(|dir| dir.join(key));
                vectors[at] = file.as_deref().and_then(read_vector);
                missing.extend(vectors[at].is_none().then_some((at, text, file)));
            }
        }
        if missing.is_empty() {
            return Ok(vectors);
        }
        observer.begin("embedding", missing.len() as u64);
        let made = embedder
            .embed_all(&missing.iter().map(|(_, text, _)| text.as_str()).collect::<Vec<_>>(), observer);
        observer.end();
        for ((at, _, file), vector) in missing.into_iter().zip(made?) {
            // Without the cache the answer is the same, only slower.
            let _ = file.map(|file| write_vector(&file, &vector));
            vectors[at] = Some(vector);
        }
        Ok(vectors)
    }
}

/// A file is the vector's little-endian floats, then their hash.
fn read_vector(file: &Path) -> Option<Vec<f32>> {
    let bytes = fs::read(file).ok()?;
    let (floats, hash) = bytes.split_last_chunk::<32>()?;
    (Digest::of(floats).0 == *hash)
        .then(|| floats.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect())
}

fn write_vector(file: &Path, vector: &[f32]) -> std::io::Result<()> {
    let floats: Vec<u8> = vector.iter().flat_map(|value| value.to_le_bytes()).collect();
    fs::create_dir_all(file.parent().unwrap_or(file))?;
    fs::File::create(file)?.write_all(&[&floats[..], &Digest::of(&floats).0].concat())
}
