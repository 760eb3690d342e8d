//! A search for pairs that takes up where the last run, and other machines, left off.
//!
//! A pair's score depends on its two items alone, and each item keeps its best. So the kept lists,
//! less what is gone, plus the pairs of what is new, are just what a search from nothing finds.

use std::fs;
use std::path::{Path, PathBuf};

use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::arrays::{Arrays, ArraysWriter};
use super::near::{Hit, MOST_KEPT, Near, Neighbours};
use crate::model::{AtPath, Digest, Observer, Result};

/// Names an item by its content. Items are numbered in the order of their keys.
pub type ItemKey = [u8; 16];

const FORMAT: &str = "pairs 1";
const KEYS: usize = 0;
const LINKS: usize = 1;
/// A share has no keys, but the items that it searched for.
const SEARCHED: usize = 0;

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Link {
    from: u32,
    to: u32,
    score: f64,
}

/// Each of `old`'s place in `new`. Both are sorted.
pub(super) fn renumber(old: &[ItemKey], new: &[ItemKey]) -> Vec<Option<usize>> {
    let mut at = 0;
    let place = |key: &ItemKey| {
        at += new[at..].iter().take_while(|other| *other < key).count();
        (new.get(at) == Some(key)).then_some(at)
    };
    old.iter().map(place).collect()
}

pub struct PairSearch {
    path: PathBuf,
    stamp: String,
    keys: Vec<ItemKey>,
    pub(super) found: Neighbours,
    /// The items whose pairs were not known when the search began.
    pub(super) is_open: Vec<bool>,
    /// Those of them that are left to this process, ascending.
    pub(super) rows: Vec<usize>,
}

impl PairSearch {
    /// `measure` names the score and its threshold: pairs kept under another are not used.
    pub(super) fn resume(path: &Path, measure: &str, keys: Vec<ItemKey>, observer: &dyn Observer) -> Self {
        let stamp = format!("{FORMAT} {measure}");
        let (found, mut is_open) = (Neighbours::new(keys.len()), vec![true; keys.len()]);
        if let Some(kept) = Arrays::open(path, &stamp, observer) {
            let now = renumber(kept.get(KEYS), &keys);
            now.iter().flatten().for_each(|item| is_open[*item] = false);
            for links in kept.get::<Link>(LINKS).chunk_by(|a, b| a.from == b.from) {
                let Some(item) = now[links[0].from as usize] else { continue };
                let left = links
                    .iter()
                    .filter_map(|link| Some(Hit { item: now[link.to as usize]?, score: link.score }));
                left.for_each(|hit| found.offer(item, hit));
                // What the cap had left out may now be among its best.
                is_open[item] = links.len() == MOST_KEPT && found.of(item).len() < MOST_KEPT;
            }
        }
        let rows = (0..keys.len()).filter(|item| is_open[*item]).collect();
        Self { path: path.into(), stamp, keys, found, is_open, rows }
    }

    /// A search for the pairs of `rows` alone, which is not to be kept.
    pub(super) fn trial(count: usize, rows: Vec<usize>) -> Self {
        let mut is_open = vec![false; count];
        rows.iter().for_each(|row| is_open[*row] = true);
        let (path, stamp, keys) = Default::default();
        Self { path, stamp, keys, found: Neighbours::new(count), is_open, rows }
    }

    /// How many items this process compares with the rest.
    pub fn to_compare(&self) -> usize {
        self.rows.len()
    }

    fn shares_dir(&self) -> PathBuf {
        self.path.with_extension("shares")
    }

    /// A share fits only a search with the same items, and the same ones open.
    fn share_stamp(&self) -> String {
        format!("{} {} {}", self.stamp, Digest::of(self.keys.as_bytes()), Digest::of(self.is_open.as_bytes()))
    }

    /// Leaves this process the `index`th of every `count` rows, from 1.
    pub fn narrow_to_share(&mut self, index: u64, count: u64) {
        self.rows = self.rows.iter().copied().skip(index as usize - 1).step_by(count as usize).collect();
    }

    /// Leaves what was found for [`Self::take_shares`].
    pub fn keep_share(self, index: u64, count: u64) -> Result<()> {
        let mut share = ArraysWriter::create(&self.shares_dir().join(format!("{index}-of-{count}")))?;
        share.end_with(&self.rows.iter().map(|row| *row as u32).collect::<Vec<_>>())?;
        self.write_links(&mut share, |a, b| self.is_open[a] || self.is_open[b])?;
        share.finish(&self.share_stamp()).map(drop)
    }

    /// Takes in the shares that fit. What they do not cover is still to do.
    pub fn take_shares(&mut self, observer: &dyn Observer) {
        let Ok(files) = fs::read_dir(self.shares_dir()) else { return };
        let (stamp, mut is_searched) = (self.share_stamp(), vec![false; self.keys.len()]);
        let paths = files.flatten().map(|file| file.path()).filter(|path| path.extension().is_none());
        for share in paths.filter_map(|path| Arrays::open(&path, &stamp, observer)) {
            share.get::<u32>(SEARCHED).iter().for_each(|row| is_searched[*row as usize] = true);
            for link in share.get::<Link>(LINKS) {
                self.found.offer(link.from as usize, Hit { item: link.to as usize, score: link.score });
            }
        }
        self.rows.retain(|row| !is_searched[*row]);
    }

    /// Once every row is searched: keeps the pairs for the next run, and gives each item's.
    pub fn keep(self) -> Result<Vec<Near>> {
        let mut kept = ArraysWriter::create(&self.path)?;
        kept.end_with(&self.keys)?;
        self.write_links(&mut kept, |_, _| true)?;
        kept.finish(&self.stamp)?;
        let shares = self.shares_dir();
        if shares.exists() {
            fs::remove_dir_all(&shares).at(&shares)?;
        }
        Ok(self.found.into_near())
    }

    fn write_links(&self, to: &mut ArraysWriter, wanted: impl Fn(usize, usize) -> bool) -> Result<()> {
        for item in 0..self.keys.len() {
            for hit in self.found.of(item).iter().filter(|hit| wanted(item, hit.item)) {
                to.extend(&[Link { from: item as u32, to: hit.item as u32, score: hit.score }])?;
            }
        }
        to.end_with::<Link>(&[])
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};

    use super::*;
    use crate::model::Silent;

    /// Points on a line, so dense that lists hover about the cap, with many ties.
    fn hits(points: &[u8], at: usize) -> Vec<Hit> {
        let score = |item: usize| 1.0 - f64::from(points[at].abs_diff(points[item]) / 4) / 100.0;
        let others = (0..points.len()).filter(|item| *item != at);
        others.map(|item| Hit { item, score: score(item) }).filter(|hit| hit.score > 0.845).collect()
    }

    #[test]
    fn kept_pairs_and_any_shares_add_up_to_a_search_from_nothing() {
        let (dir, mut random) = (tempfile::tempdir().unwrap(), ChaCha8Rng::seed_from_u64(7));
        let mut is_there: Vec<bool> = (0..=255).map(|_| random.random_bool(0.8)).collect();
        let (mut spared, mut capped) = (0, 0);
        for _ in 0..30 {
            let changed = random.random_range(0..is_there.len());
            is_there[changed] ^= true;
            let points: Vec<u8> = (0..=255).filter(|point| is_there[usize::from(*point)]).collect();
            let keys = || points.iter().map(|point| [*point; 16]).collect();
            let resume = || PairSearch::resume(&dir.path().join("pairs"), "line", keys(), &Silent);
            let search_rows = |search: &PairSearch| {
                for &row in &search.rows {
                    let own = hits(&points, row)
                        .into_iter()
                        .filter(|hit| hit.item > row || !search.is_open[hit.item]);
                    own.for_each(|hit| search.found.link(row, hit));
                }
            };
            for index in (1..=3).filter(|_| random.random_bool(0.5)) {
                let mut share = resume();
                share.narrow_to_share(index, 3);
                search_rows(&share);
                share.keep_share(index, 3).unwrap();
            }
            let mut search = resume();
            search.take_shares(&Silent);
            search_rows(&search);
            spared += points.len() - search.to_compare();
            let expected: Vec<Near> = (0..points.len()).map(|at| Near::best_of(hits(&points, at))).collect();
            capped += expected.iter().filter(|near| near.is_capped).count();
            assert_eq!(search.keep().unwrap(), expected);
        }
        assert!(spared > 4000 && capped > 100, "{spared} {capped}");
    }
}
