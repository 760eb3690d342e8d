//! The distinct bodies of a run. Their sets of runs are made from `content/` when one is needed, and
//! what two of them were found to share is kept for the next run.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;

use super::arrays::{Arrays, ArraysWriter};
use super::corpus::number_distinct;
use super::pair_search::{ItemKey, PairSearch, renumber};
use super::profiles::{FORMAT, Profile, Profiles, SLACK, Sketch, read_runs};
use super::shingles::{Likeness, Shingles};
use crate::model::{AtPath, Digest, Error, Observer, Result};
use crate::store::Content;

/// A body that holds this share of another may be a padded copy of it.
pub const HELD_SHARE: f64 = 0.9;
const PROFILES_FILE: &str = "bodies";
const COPIES_FILE: &str = "copies";
const SHARED_FILE: &str = "likenesses";
/// The sets that were made last are held, up to so many runs in all.
const MOST_HELD_RUNS: usize = 32 << 20;

/// Two bodies, the lower first, and how many runs they share.
type Shared = [u32; 3];

/// Those with runs come first, in the order of their keys.
pub struct Bodies<'a> {
    dir: PathBuf,
    content: &'a Content,
    profiles: Profiles,
    keys: Vec<ItemKey>,
    profile_of: Vec<usize>,
    count: usize,
    sets: Vec<Mutex<Option<Arc<Shingles>>>>,
    held_runs: AtomicUsize,
    /// Sorted.
    shared_before: Vec<Shared>,
    shared_now: Mutex<Vec<Shared>>,
    is_damaged: AtomicBool,
}

/// What became of a text.
#[derive(Clone, Copy)]
pub struct Placed {
    pub body: usize,
    pub is_lost: bool,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> Bodies<'a> {
    /// Texts with the same words become one body, unless they have no run. `dir` is the index.
    pub fn open(
        dir: &Path,
        content: &'a Content,
        texts: &[Option<Digest>],
        threshold: f64,
        observer: &dyn Observer,
    ) -> Result<(Self, Vec<Placed>)> {
        let known: Vec<Digest> = texts.iter().flatten().copied().collect();
        let distinct: Vec<Digest> = number_distinct(known.iter()).1.into_iter().map(|at| known[at]).collect();
        let share = threshold.min(HELD_SHARE);
        let profiles = Profiles::update(&dir.join(PROFILES_FILE), &distinct, share, content, observer)?;

        let all = profiles.all();
        let mut keyed: Vec<(u128, usize)> =
            all.iter().map(|profile| u128::from_be_bytes(profile.body)).zip(0..).collect();
        keyed.sort_unstable();
        let (mut keys, mut profile_of) = (Vec::new(), Vec::new());
        let mut body_of: HashMap<&[u8; 32], Option<usize>> = HashMap::default();
        for same in keyed.chunk_by(|a, b| a.0 == b.0) {
            let (first, profile) = (same[0].1, &all[same[0].1]);
            let body = (profile.size > 0).then_some(keys.len());
            body_of.extend(same.iter().map(|(_, at)| (&all[*at].text, body)));
            keys.extend(body.map(|_| profile.body));
            profile_of.extend(body.map(|_| first));
        }
        let mut count = keys.len();
        let place = |text: &Option<Digest>| {
            let found = text.and_then(|text| body_of.get(&text.0).copied());
            let body = found.flatten().unwrap_or(count);
            count += usize::from(body == count);
            Placed { body, is_lost: text.is_some() && found.is_none() }
        };
        let placed = texts.iter().map(place).collect();
        let bodies = Self {
            dir: dir.into(),
            content,
            sets: keys.iter().map(|_| Mutex::default()).collect(),
            shared_before: read_shared(&dir.join(SHARED_FILE), &keys, observer).unwrap_or_default(),
            profiles,
            keys,
            profile_of,
            count,
            held_runs: AtomicUsize::new(0),
            shared_now: Mutex::default(),
            is_damaged: AtomicBool::new(false),
        };
        Ok((bodies, placed))
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// How many have any run.
    pub(super) fn with_runs(&self) -> usize {
        self.keys.len()
    }

    /// The search for the copies among those with runs, from the pairs that are kept.
    pub fn resume_copies(&self, threshold: f64, observer: &dyn Observer) -> PairSearch {
        let measure = format!("{FORMAT} {threshold}");
        PairSearch::resume(&self.dir.join(COPIES_FILE), &measure, self.keys.clone(), observer)
    }

    fn profile(&self, body: usize) -> Option<&Profile> {
        self.profile_of.get(body).map(|at| &self.profiles.all()[*at])
    }

    /// How many distinct runs it has.
    pub fn size(&self, body: usize) -> usize {
        self.profile(body).map_or(0, |profile| profile.size as usize)
    }

    pub(super) fn marks(&self, body: usize) -> &[u32] {
        self.profile(body).map_or(&[], |profile| self.profiles.marks(profile))
    }

    /// Its set, for one use.
    pub(super) fn read(&self, body: usize) -> Shingles {
        let Some(profile) = self.profile(body) else { return Shingles::default() };
        let runs = read_runs(Digest(profile.text), self.content);
        self.is_damaged.fetch_or(runs.is_none(), Relaxed);
        Shingles::of_runs(runs.unwrap_or_default())
    }

    /// Its set, which may be wanted again soon. It must have runs.
    pub(super) fn set(&self, body: usize) -> Arc<Shingles> {
        if self.held_runs.load(Relaxed) > MOST_HELD_RUNS && self.held_runs.swap(0, Relaxed) > MOST_HELD_RUNS {
            self.drop_sets();
        }
        let read = || {
            self.held_runs.fetch_add(self.size(body), Relaxed);
            Arc::new(self.read(body))
        };
        locked(&self.sets[body]).get_or_insert_with(read).clone()
    }

    /// Gives back the memory of the sets that are held.
    pub fn drop_sets(&self) {
        self.sets.iter().for_each(|set| *locked(set) = None);
    }

    pub fn compare(&self, a: usize, b: usize) -> Likeness {
        let (first, second) = (self.size(a), self.size(b));
        if a == b || first.min(second) == 0 {
            return Likeness { shared: first.min(second), first, second };
        }
        let pair = [a.min(b) as u32, a.max(b) as u32];
        let shared = match self.shared_before.binary_search_by(|known| known[..2].cmp(&pair)) {
            Ok(at) => self.shared_before[at][2] as usize,
            Err(_) => self.set(a).compare(&self.set(b)).shared,
        };
        locked(&self.shared_now).push([pair[0], pair[1], shared as u32]);
        Likeness { shared, first, second }
    }

    /// The most that `a` and `b` can share, without reading either.
    pub(super) fn ceiling(&self, a: usize, b: usize) -> Likeness {
        let (Some(one), Some(other)) = (self.profile(a), self.profile(b)) else { return self.compare(a, b) };
        let (first, second) = (one.size as usize, other.size as usize);
        let apart = flipped(&one.sketch, &other.sketch).max(first.abs_diff(second));
        Likeness { shared: (first + second - apart) / 2, first, second }
    }

    /// The exact similarity, if it reaches `threshold`.
    pub fn similarity_from(&self, a: usize, b: usize, threshold: f64) -> Option<f64> {
        let may_reach = self.ceiling(a, b).similarity() + SLACK >= threshold;
        may_reach.then(|| self.compare(a, b).similarity()).filter(|similarity| *similarity >= threshold)
    }

    /// Whether a text that was read in an earlier run has proved damaged, so that no result holds.
    pub fn is_damaged(&self) -> bool {
        self.is_damaged.load(Relaxed)
    }

    /// Call it before keeping any result. After damage it drops the profiles, so that the next
    /// attempt reads every text and counts that one as lost.
    pub fn check(&self) -> Result<()> {
        if !self.is_damaged() {
            return Ok(());
        }
        let path = self.dir.join(PROFILES_FILE);
        fs::remove_file(&path).at(&path)?;
        Err(Error::unfinished("a text in the store's content/ is damaged. Run `catalog scan` again"))
    }

    /// Keeps what [`Self::compare`] has answered in this run.
    pub fn keep_likenesses(&self) -> Result<()> {
        self.check()?;
        let mut shared = locked(&self.shared_now);
        shared.sort_unstable();
        shared.dedup();
        let mut kept = ArraysWriter::create(&self.dir.join(SHARED_FILE))?;
        kept.end_with(&self.keys)?;
        kept.end_with(&shared)?;
        kept.finish(FORMAT).map(drop)
    }
}

fn read_shared(path: &Path, keys: &[ItemKey], observer: &dyn Observer) -> Option<Vec<Shared>> {
    let kept = Arrays::open(path, FORMAT, observer)?;
    let now = renumber(kept.get(0), keys);
    let carry = |[a, b, shared]: &Shared| Some([now[*a as usize]? as u32, now[*b as usize]? as u32, *shared]);
    Some(kept.get(1).iter().filter_map(carry).collect())
}

#[multiversion::multiversion(targets("x86_64+avx2+popcnt"))]
fn flipped(a: &Sketch, b: &Sketch) -> usize {
    a.iter().zip(b).map(|(a, b)| (a ^ b).count_ones() as usize).sum()
}
