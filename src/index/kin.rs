//! Finds the texts that descend from one. Each looks up its rare clues in a Tantivy index.
//!
//! What is rare changes from night to night, so the pairs that were found are kept and weighed anew. A text
//! asks again only if one of its clues has turned rare, which gives just what a search from nothing does.

use std::sync::OnceLock;

use foldhash::HashMap;
use rayon::prelude::*;
use zerocopy::IntoBytes;

use super::arrays::{Arrays, ArraysWriter};
use super::corpus::Corpus;
use super::inverted::{Document, Inverted, Layout};
use super::kinship::{Kinship, Weighed, may_be_kin};
use super::pair_search::{ItemKey, renumber};
use super::rarity::{self, Rarity};
use super::trait_file::{FORMAT, TraitFile, key_of};
use super::traits::clues;
use crate::model::{Digest, Observer, Result};
use crate::store::{Run, Store};

const LAYOUT: Layout = Layout { folder: "clues", format: FORMAT };
const TRAITS_FILE: &str = "traits";
const KIN_FILE: &str = "kin";
const KEYS: usize = 0;
const HOLDERS: usize = 1;
const SAMPLED: usize = 2;
const PAIRS: usize = 3;
const RUN: usize = 4;
/// A clue that more texts have came from a template or a popular library.
const MOST_HOLDERS: usize = 64;
const FEWEST_CLUES: usize = 2;
const ASKERS_AT_A_TIME: usize = 16 << 10;

/// Two texts, the lower first.
type Pair = [u32; 2];

pub struct Kin {
    traits: TraitFile,
    kept: Arrays,
    /// How many texts were looked up just now.
    pub asked: usize,
}

/// As [`super::digest_key`] has it.
fn short_key(key: &ItemKey) -> u64 {
    key.first_chunk().copied().map_or(0, u64::from_le_bytes)
}

fn rarity_in(kept: &Arrays) -> Rarity<'_> {
    Rarity { holders: kept.get(HOLDERS), sampled: kept.get(SAMPLED) }
}

fn rare_clues<'a>(traits: &'a [u32], rarity: Rarity<'a>) -> impl Iterator<Item = u32> + 'a {
    clues(traits).filter(move |clue| rarity.holders(*clue) <= MOST_HOLDERS)
}

impl Kin {
    /// The store's, if it is that of `run`.
    pub fn current(store: &Store, run: &Run, observer: &dyn Observer) -> Option<Self> {
        let kept = Arrays::open(&store.index_dir().join(KIN_FILE), FORMAT, observer)?;
        let traits = TraitFile::open(&store.index_dir().join(TRAITS_FILE), observer)?;
        let is_current =
            kept.get::<u8>(RUN) == run.id.as_bytes() && kept.get::<ItemKey>(KEYS) == traits.keys();
        is_current.then_some(Self { traits, kept, asked: 0 })
    }

    /// Brings it up to date with `skills`, each of which stands for its copies.
    pub fn update(store: &Store, corpus: &Corpus, skills: &[usize], observer: &dyn Observer) -> Result<Self> {
        let traits = TraitFile::update(&store.index_dir().join(TRAITS_FILE), corpus, skills, observer)?;
        let (keys, path) = (traits.keys(), store.index_dir().join(KIN_FILE));
        let (holders, sampled) = rarity::count((0..keys.len()).map(|at| traits.get(at)), traits.total());
        let rarity = Rarity { holders: &holders, sampled: &sampled };

        let (mut is_open, mut pairs) = (vec![true; keys.len()], Vec::new());
        if let Some(before) = Arrays::open(&path, FORMAT, observer) {
            let (now, was) = (renumber(before.get(KEYS), keys), rarity_in(&before));
            let has_turned_rare =
                |clue| was.holders(clue) > MOST_HOLDERS && rarity.holders(clue) <= MOST_HOLDERS;
            now.iter().flatten().for_each(|at| is_open[*at] = clues(traits.get(*at)).any(has_turned_rare));
            let carry = |[a, b]: &Pair| Some([now[*a as usize]? as u32, now[*b as usize]? as u32]);
            pairs.extend(before.get(PAIRS).iter().filter_map(carry));
        }
        let askers: Vec<usize> = (0..keys.len()).filter(|at| is_open[*at]).collect();
        if !askers.is_empty() {
            let index = open_index(store, &traits, observer)?;
            let place_of: HashMap<u64, u32> = keys.iter().map(short_key).zip(0..).collect();
            for batch in askers.chunks(ASKERS_AT_A_TIME) {
                let holders_of = look_up(&index, batch.iter().map(|at| traits.get(*at)), rarity, &place_of)?;
                pairs.par_extend(batch.par_iter().flat_map_iter(|&asker| {
                    let own = traits.get(asker);
                    let mut others =
                        named_often(clues(own).filter_map(|clue| holders_of.get(&clue)).flatten().copied());
                    others.retain(|other| *other as usize > asker || !is_open[*other as usize]);
                    others.retain(|other| may_be_kin(own, traits.get(*other as usize)));
                    others.into_iter().map(move |other| [other.min(asker as u32), other.max(asker as u32)])
                }));
            }
            pairs.par_sort_unstable();
            pairs.dedup();
        }

        let mut writer = ArraysWriter::create(&path).or_else(|_| ArraysWriter::unnamed())?;
        for array in [
            keys.as_bytes(),
            holders.as_bytes(),
            sampled.as_bytes(),
            pairs.as_bytes(),
            corpus.run.id.as_bytes(),
        ] {
            writer.end_with(array)?;
        }
        Ok(Self { kept: writer.finish(FORMAT)?, traits, asked: askers.len() })
    }

    pub fn rarity(&self) -> Rarity<'_> {
        rarity_in(&self.kept)
    }

    /// Every two of `skills`, as given to [`Self::update`], that are kin.
    pub fn pairs(&self, corpus: &Corpus, skills: &[usize]) -> Vec<(usize, usize, Kinship)> {
        let (rarity, mut skill_of) = (self.rarity(), vec![0; self.traits.keys().len()]);
        for skill in skills {
            let place = key_of(&corpus.skills[*skill]).and_then(|key| self.traits.place_of(&key));
            place.into_iter().for_each(|at| skill_of[at] = *skill);
        }
        let weighed: Vec<OnceLock<Weighed>> = skill_of.iter().map(|_| OnceLock::new()).collect();
        let weigh = |at: usize| weighed[at].get_or_init(|| Weighed::new(self.traits.get(at), rarity));
        let judge = |pair: &Pair| {
            let [a, b] = pair.map(|at| at as usize);
            let kinship = weigh(a).kinship(weigh(b))?;
            // The clues that it was found by may have turned common since.
            let theirs: Vec<u32> = clues(self.traits.get(b)).collect();
            let mut shared =
                rare_clues(self.traits.get(a), rarity).filter(|clue| theirs.binary_search(clue).is_ok());
            shared.nth(FEWEST_CLUES - 1).map(|_| (skill_of[a], skill_of[b], kinship))
        };
        self.kept.get::<Pair>(PAIRS).par_iter().filter_map(judge).collect()
    }

    /// The kin of a text that is not among these, by their [`super::digest_key`].
    pub fn of(
        &self,
        store: &Store,
        traits: &[u32],
        observer: &dyn Observer,
    ) -> Result<HashMap<u64, Kinship>> {
        let (rarity, index) = (self.rarity(), open_index(store, &self.traits, observer)?);
        let marks: Vec<u64> = rare_clues(traits, rarity).map(u64::from).collect();
        let (counts, own) = (index.count_marks(&marks)?, Weighed::new(traits, rarity));
        let judge = |(at, key): (usize, u64)| {
            counts.get(&key).filter(|count| **count >= FEWEST_CLUES as f64)?;
            Some((key, kinship_of(&own, traits, self.traits.get(at), rarity)?))
        };
        Ok(self.traits.keys().iter().map(short_key).enumerate().filter_map(judge).collect())
    }
}

fn kinship_of(weighed: &Weighed, own: &[u32], other: &[u32], rarity: Rarity) -> Option<Kinship> {
    may_be_kin(own, other).then(|| weighed.kinship(&Weighed::new(other, rarity)))?
}

/// Of two texts, by what a registry shows to be rare.
pub fn kinship_between(a: &[u32], b: &[u32], kin: Option<&Kin>) -> Option<Kinship> {
    let rarity = kin.map(Kin::rarity).unwrap_or_default();
    kinship_of(&Weighed::new(a, rarity), a, b, rarity)
}

fn open_index(store: &Store, traits: &TraitFile, observer: &dyn Observer) -> Result<Inverted> {
    let made_for = Digest::of(traits.keys().as_bytes()).to_string();
    let update = || {
        let keys: Vec<u64> = traits.keys().iter().map(short_key).collect();
        let document = |at| Document { marks: clues(traits.get(at)).map(u64::from).collect(), texts: None };
        Inverted::open(store, LAYOUT, &made_for, &keys, &document, observer)
    };
    Inverted::current(store, LAYOUT, &made_for).map_or_else(update, Ok)
}

/// The texts that have each rare clue of `askers`, unless only one has.
fn look_up<'a>(
    index: &Inverted,
    askers: impl Iterator<Item = &'a [u32]>,
    rarity: Rarity,
    place_of: &HashMap<u64, u32>,
) -> Result<HashMap<u32, Vec<u32>>> {
    let is_shared = |clue: &u32| (2..=MOST_HOLDERS).contains(&rarity.holders(*clue));
    let mut marks: Vec<u64> = askers.flat_map(clues).filter(is_shared).map(u64::from).collect();
    marks.par_sort_unstable();
    marks.dedup();
    let holders = index.holders(&marks, |key| place_of.get(&key).copied())?;
    Ok(marks.into_iter().map(|mark| mark as u32).zip(holders).collect())
}

/// Those that come [`FEWEST_CLUES`] times or more.
fn named_often(named: impl Iterator<Item = u32>) -> Vec<u32> {
    let mut named: Vec<u32> = named.collect();
    named.sort_unstable();
    named.chunk_by(|a, b| a == b).filter(|same| same.len() >= FEWEST_CLUES).map(|same| same[0]).collect()
}
