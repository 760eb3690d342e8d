//! What `search` and `similar` need to know of every skill, in one mapped file: a few numbers each,
//! and the vectors at a byte a number. Whole rows are then read for the hits alone.

use std::fs;

use rayon::prelude::*;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::arrays::{Arrays, ArraysWriter};
use super::corpus::{Corpus, name_of, number_distinct, preference, read_skills, text_digest};
use super::keywords::document_key;
use super::meaning::Meaning;
use super::standing::Standing;
use crate::model::{AtPath, ClusterRow, Digest, Observer, Result, SkillRow, Table, Verdict};
use crate::store::{Run, Store};
use crate::text::words::word_hashes;

const FORMAT: &str = "roster 2";
const FILE: &str = "roster";
const ENTRIES: usize = 0;
const KINDS: usize = 1;
const MODEL: usize = 2;
const SCALES: usize = 3;
const VECTORS: usize = 4;
const NONE: u32 = u32::MAX;
const LANES: usize = 32;

/// One skill. They are in the order of their ids.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Entry {
    text: [u8; 32],
    /// Its key in the text index.
    pub document: u64,
    name: u64,
    digest: u64,
    /// Its place in the run's table.
    row: u32,
    parent: u32,
    vector: u32,
    kind: u32,
    /// One number for a copy cluster, or else for the skills with one digest.
    pub fold: u32,
    /// Of a fold's skills, the one with the lowest is shown.
    pub rank: u32,
    /// For the first skill with a digest, how many more have it.
    twins: u32,
    tampered: u32,
}

fn some(number: u32) -> Option<usize> {
    (number != NONE).then_some(number as usize)
}

/// Equal for names with the same words.
pub fn name_key(name: &str) -> u64 {
    word_hashes(name)
        .into_iter()
        .fold(0, |key: u64, word| (key.rotate_left(29) ^ word).wrapping_mul(0x2545_F491_4F6C_DD1D))
}

pub fn digest_key(skill: &SkillRow) -> u64 {
    Digest::parse(&skill.digest)
        .and_then(|digest| digest.0.first_chunk().copied())
        .map_or(0, u64::from_le_bytes)
}

impl Entry {
    /// The key of its SKILL.md in `content/`.
    pub fn text(&self) -> Digest {
        Digest(self.text)
    }

    pub fn row(&self) -> usize {
        self.row as usize
    }

    pub fn parent(&self) -> Option<usize> {
        some(self.parent)
    }

    /// Its place in [`Roster::cosines`].
    pub fn vector(&self) -> Option<usize> {
        some(self.vector)
    }

    /// Its place in [`Roster::kinds`].
    pub fn kind(&self) -> usize {
        self.kind as usize
    }

    pub fn has_name(&self, name_key: u64) -> bool {
        self.name == name_key
    }

    pub fn digest_key(&self) -> u64 {
        self.digest
    }

    pub fn has_digest(&self, digest_key: u64) -> bool {
        self.digest == digest_key
    }

    /// How many other skills are identical to it, if it is the first of them.
    pub fn twins(&self) -> Option<usize> {
        some(self.twins)
    }

    /// As the last `dedupe` found.
    pub fn is_tampered(&self) -> bool {
        self.tampered != 0
    }
}

/// What a search can filter by.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Kind {
    pub source: String,
    pub verdict: Option<Verdict>,
    pub license: Option<String>,
}

pub struct Roster {
    pub run: Run,
    pub kinds: Vec<Kind>,
    arrays: Arrays,
}

fn stamp(store: &Store, run: &Run) -> Result<String> {
    let clusters = store.dedupe_dir().join(format!("{}.parquet", ClusterRow::NAME));
    Ok(format!("{FORMAT} {} {}", run.id, Digest::of(&fs::read(&clusters).at(&clusters)?)))
}

impl Roster {
    /// The store's, if it is that of `run` and of the last `dedupe`. It has vectors only if they are
    /// those of `model`.
    pub(super) fn current(
        store: &Store,
        run: &Run,
        model: Option<&str>,
        observer: &dyn Observer,
    ) -> Option<Self> {
        let (path, stamp) = (store.index_dir().join(FILE), stamp(store, run).ok()?);
        let open = |count| Arrays::open_first(count, &path, &stamp, observer);
        let arrays = open(if model.is_some() { VECTORS + 1 } else { MODEL })?;
        let arrays = if arrays.get::<u8>(MODEL) == model.unwrap_or_default().as_bytes() {
            arrays
        } else {
            open(MODEL)?
        };
        Self::of(run, arrays)
    }

    fn of(run: &Run, arrays: Arrays) -> Option<Self> {
        Some(Self { run: run.clone(), kinds: serde_json::from_slice(arrays.get(KINDS)).ok()?, arrays })
    }

    /// Makes it anew, and keeps it if the store can be written.
    pub fn build(store: &Store, corpus: &Corpus, meaning: Option<&Meaning>) -> Result<Self> {
        let (path, stamp) = (store.index_dir().join(FILE), stamp(store, &corpus.run)?);
        let mut writer = ArraysWriter::create(&path).or_else(|_| ArraysWriter::unnamed())?;
        let kinds = write_entries(&mut writer, corpus, &Standing::read(store, &corpus.run)?, meaning)?;
        writer.end_with(&serde_json::to_vec(&kinds).at(&path)?)?;
        if let Some(Meaning { vectors, .. }) = meaning {
            writer.end_with(vectors.model().as_bytes())?;
            let scales: Vec<f32> = (0..vectors.count()).map(|at| scale_of(vectors.get(at))).collect();
            writer.end_with(&scales)?;
            let mut bytes = Vec::new();
            for (at, scale) in scales.iter().enumerate() {
                to_bytes(vectors.get(at), *scale, &mut bytes);
                writer.extend(&bytes)?;
            }
            writer.end_with::<i8>(&[])?;
        }
        Ok(Self { run: corpus.run.clone(), kinds, arrays: writer.finish(&stamp)? })
    }

    pub fn entries(&self) -> &[Entry] {
        self.arrays.get(ENTRIES)
    }

    pub fn has_vectors(&self) -> bool {
        !self.arrays.get::<u8>(MODEL).is_empty()
    }

    /// The cosine of `vector` with each distinct text, to about three decimals. For one vector,
    /// reading them all is quicker than loading the graph.
    pub fn cosines(&self, vector: &[f32]) -> Vec<f32> {
        let (scales, all) = (self.arrays.get::<f32>(SCALES), self.arrays.get::<i8>(VECTORS));
        let cosine = |(bytes, scale): (&[i8], &f32)| (dot_bytes(vector, bytes) * scale).min(1.0);
        all.par_chunks_exact(vector.len()).zip(scales).with_min_len(4096).map(cosine).collect()
    }

    /// The rows of a few entries, in the order given.
    pub fn rows(&self, entries: &[&Entry]) -> Result<Vec<SkillRow>> {
        let mut wanted: Vec<usize> = entries.iter().map(|entry| entry.row()).collect();
        wanted.sort_unstable();
        let (skills, places) = read_skills(&self.run, Some(&wanted))?;
        let mut by_place: foldhash::HashMap<usize, SkillRow> = places.into_iter().zip(skills).collect();
        entries
            .iter()
            .map(|entry| by_place.remove(&entry.row()).ok_or("a row is missing").at(&self.run.dir))
            .collect()
    }
}

fn write_entries(
    writer: &mut ArraysWriter,
    corpus: &Corpus,
    standing: &Standing,
    meaning: Option<&Meaning>,
) -> Result<Vec<Kind>> {
    let skills = &corpus.skills;
    let (kind_of, first_of_kind) =
        number_distinct(skills.iter().map(|skill| (&skill.source, skill.verdict, &skill.license)));
    let (fold_of, _) = number_distinct(
        skills.iter().map(|skill| standing.copy_cluster(&skill.skill_id).unwrap_or(&skill.digest)),
    );
    let (variant_of, first_of_variant) = number_distinct(skills.iter().map(|skill| &skill.digest));
    let mut in_variant = vec![0; first_of_variant.len()];
    variant_of.iter().for_each(|variant| in_variant[*variant] += 1);
    let is_tampered = |at: usize| standing.is_tampered(&skills[at].skill_id);
    let mut by_rank: Vec<usize> = (0..skills.len()).collect();
    by_rank.par_sort_by_cached_key(|at| {
        (is_tampered(*at), !standing.is_canonical(&skills[*at].skill_id), preference(&skills[*at]))
    });
    let mut rank_of = vec![0; skills.len()];
    (0..).zip(by_rank).for_each(|(rank, at)| rank_of[at] = rank);

    let number = |number: Option<usize>| number.map_or(NONE, |number| number as u32);
    for (at, skill) in skills.iter().enumerate() {
        let variant = variant_of[at];
        writer.extend(&[Entry {
            text: text_digest(skill).map(|digest| digest.0).unwrap_or_default(),
            document: document_key(skill),
            name: name_key(name_of(skill)),
            digest: digest_key(skill),
            row: corpus.rows[at] as u32,
            parent: number(skill.parent_id.as_deref().and_then(|id| corpus.position(id))),
            vector: number(meaning.and_then(|meaning| meaning.text_of[at].ok())),
            kind: kind_of[at] as u32,
            fold: fold_of[at] as u32,
            rank: rank_of[at],
            twins: number((first_of_variant[variant] == at).then(|| in_variant[variant] - 1)),
            tampered: is_tampered(at).into(),
        }])?;
    }
    writer.end_with::<Entry>(&[])?;
    let kind = |skill: &SkillRow| Kind {
        source: skill.source.clone(),
        verdict: skill.verdict,
        license: skill.license.clone(),
    };
    Ok(first_of_kind.into_iter().map(|at| kind(&skills[at])).collect())
}

/// What one step of a byte stands for. The sizes of numbers sort as their bits do.
#[multiversion::multiversion(targets("x86_64+avx2"))]
fn scale_of(vector: &[f32]) -> f32 {
    f32::from_bits(vector.iter().map(|value| value.abs().to_bits()).max().unwrap_or(0)) / f32::from(i8::MAX)
}

#[multiversion::multiversion(targets("x86_64+avx2"))]
fn to_bytes(vector: &[f32], scale: f32, bytes: &mut Vec<i8>) {
    // Adding this leaves the rounded number in the lowest bits, which a cast would do one at a time.
    const ROUNDER: f32 = (3 << 22) as f32;
    let steps = scale.recip();
    bytes.resize(vector.len(), 0);
    for (byte, value) in bytes.iter_mut().zip(vector) {
        *byte = (value * steps + ROUNDER).to_bits() as i8;
    }
}

#[multiversion::multiversion(targets("x86_64+avx2"))]
fn dot_bytes(vector: &[f32], bytes: &[i8]) -> f32 {
    let ((values, last_values), (blocks, last_bytes)) =
        (vector.as_chunks::<LANES>(), bytes.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (values, block) in values.iter().zip(blocks) {
        for lane in 0..LANES {
            sums[lane] += values[lane] * f32::from(block[lane]);
        }
    }
    let rest = last_values.iter().zip(last_bytes).map(|(value, byte)| value * f32::from(*byte));
    sums.into_iter().chain(rest).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_vector_in_bytes_keeps_its_cosines() {
        let (vectors, mut bytes) = (crate::index::join::tests::clustered(40, 100), Vec::new());
        for (a, b) in vectors.iter().flat_map(|a| vectors.iter().map(move |b| (a, b))) {
            to_bytes(a, scale_of(a), &mut bytes);
            assert!(
                (f64::from(dot_bytes(b, &bytes) * scale_of(a)) - crate::index::cosine(a, b)).abs() < 0.006
            );
        }
    }
}
