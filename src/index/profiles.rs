//! What is kept of each SKILL.md, so that the next run need not read it: its size, sketch and marks.
//!
//! A body that holds 90% of another must hold one of any tenth of its runs. A body's *marks* are
//! such a share, and a few more. Any runs would be right; the rarest give the fewest false leads.

use std::path::Path;

use foldhash::HashMap;
use rayon::prelude::*;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::arrays::{Arrays, ArraysWriter};
use super::pair_search::ItemKey;
use super::shingles::{Shingles, run_hashes};
use crate::model::{Digest, Observer, Result};
use crate::skill::body_of;
use crate::store::Content;

/// Covers words, runs, sketches and marks.
pub(super) const FORMAT: &str = "bodies 1";
const MARKS: usize = 0;
const PROFILES: usize = 1;
/// Rarity is judged among so many runs at a time, whose counts fit the processor's cache. A wrong
/// guess costs time, never a pair.
const RUNS_AT_A_TIME: usize = 2 << 20;
const TEXTS_AT_A_TIME: usize = 256;
const SKETCH_WORDS: usize = 16;
/// Keeps rounding from excluding a pair that lies exactly on the threshold.
pub(super) const SLACK: f64 = 1e-7;

/// Each run flips one bit, so two sketches differ in no more bits than their sets do in runs.
pub(super) type Sketch = [u64; SKETCH_WORDS];

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(super) struct Profile {
    /// How many distinct runs it has.
    pub size: u32,
    mark_count: u32,
    first_mark: u64,
    pub sketch: Sketch,
    /// Equal for texts whose bodies have the same words.
    pub body: ItemKey,
    pub text: [u8; 32],
}

/// How many of `size` runs a body may lack, and yet hold `share` of them.
pub(super) fn spare(size: usize, share: f64) -> usize {
    (size as f64 * (1.0 - share) + SLACK) as usize
}

pub(super) struct Profiles(Arrays);

impl Profiles {
    /// Brings the file at `path` up to date with `texts`, which are distinct. The marks serve to find
    /// any body that holds `share` of another. A text that `content` has lost gets no profile.
    pub fn update(
        path: &Path,
        texts: &[Digest],
        share: f64,
        content: &Content,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let stamp = format!("{FORMAT} {share}");
        let kept = Arrays::open(path, &stamp, observer).map(Self);
        let old = kept.as_ref().map_or(&[][..], Self::all);
        let known: HashMap<&[u8; 32], &Profile> =
            old.iter().map(|profile| (&profile.text, profile)).collect();
        let (mut profiles, mut new) = (Vec::with_capacity(texts.len()), Vec::new());
        for text in texts.iter().filter(|text| content.lists(**text)) {
            match known.get(&text.0) {
                Some(profile) => profiles.push(**profile),
                None => new.push(*text),
            }
        }
        let is_current = new.is_empty() && profiles.len() == old.len();
        let (mut writer, mut written) = match kept {
            Some(kept) if is_current => return Ok(kept),
            _ => (ArraysWriter::create(path)?, 0),
        };
        let mut place = |profile: &mut Profile, marks: &[u32]| {
            (profile.first_mark, profile.mark_count) = (written, marks.len() as u32);
            written += marks.len() as u64;
            writer.extend(marks)
        };
        if let Some(kept) = kept {
            profiles.iter_mut().try_for_each(|profile| place(profile, kept.marks(profile)))?;
        }

        observer.begin("reading bodies", new.len() as u64);
        let mut batches = new.chunks(TEXTS_AT_A_TIME).peekable();
        while batches.peek().is_some() {
            let mut read: Vec<(Profile, Shingles)> = Vec::new();
            let runs = |read: &[(Profile, Shingles)]| {
                read.iter().map(|(profile, _)| profile.size as usize).sum::<usize>()
            };
            while let Some(batch) = batches.next_if(|_| runs(&read) + read.len() * 16 < RUNS_AT_A_TIME) {
                read.par_extend(batch.par_iter().filter_map(|text| profile(*text, content)));
                observer.advance(batch.len() as u64);
            }
            let counts = count_runs(&read, runs(&read));
            let marks: Vec<_> = read.par_iter().map(|(_, runs)| rarest(runs, share, &counts)).collect();
            for ((mut profile, _), marks) in read.into_iter().zip(marks) {
                place(&mut profile, &marks)?;
                profiles.push(profile);
            }
        }
        observer.end();
        writer.end_with::<u32>(&[])?;
        writer.end_with(&profiles)?;
        writer.finish(&stamp).map(Self)
    }

    pub fn all(&self) -> &[Profile] {
        self.0.get(PROFILES)
    }

    /// The low bits of its rarest runs, the rarest first.
    pub fn marks(&self, profile: &Profile) -> &[u32] {
        &self.0.get(MARKS)[profile.first_mark as usize..][..profile.mark_count as usize]
    }
}

pub(super) fn read_runs(text: Digest, content: &Content) -> Option<Vec<u64>> {
    content.text(&text.to_string()).map(|text| run_hashes(body_of(&text)))
}

fn profile(text: Digest, content: &Content) -> Option<(Profile, Shingles)> {
    let runs = read_runs(text, content)?;
    let body = *Digest::of(runs.as_bytes()).0.first_chunk()?;
    let (runs, mut sketch) = (Shingles::of_runs(runs), Sketch::default());
    for run in runs.hashes() {
        sketch[(*run >> 6) as usize % SKETCH_WORDS] ^= 1 << (*run % 64);
    }
    let size = runs.hashes().len() as u32;
    Some((Profile { size, mark_count: 0, first_mark: 0, sketch, body, text: text.0 }, runs))
}

/// How many of the bodies have each run, by its hash's low bits.
fn count_runs(bodies: &[(Profile, Shingles)], total: usize) -> Vec<u8> {
    let mut counts = vec![0u8; (2 * total.min(RUNS_AT_A_TIME)).next_power_of_two()];
    let mask = counts.len() - 1;
    for run in bodies.iter().flat_map(|(_, runs)| runs.hashes()) {
        counts[*run as usize & mask] = counts[*run as usize & mask].saturating_add(1);
    }
    counts
}

fn rarest(runs: &Shingles, share: f64, counts: &[u8]) -> Vec<u32> {
    // The marks beyond the first `spare + 1` rule out most false leads with no text read.
    let spare = spare(runs.hashes().len(), share);
    let wanted = spare + spare / 4 + 4;
    let commonness = |run: &u64| (counts[*run as usize & (counts.len() - 1)].saturating_sub(1) | 1).ilog2();
    let at_level = |level| runs.hashes().iter().filter(move |run| commonness(run) == level);
    (0..u8::BITS).flat_map(at_level).take(wanted).map(|run| *run as u32).collect()
}
