//! Each item's best neighbours, whatever the measure.

use std::cmp::Ordering;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The most pairs reported for one item.
pub const MOST_PAIRS: usize = 100;
/// The one more tells that some were left out.
pub(super) const MOST_KEPT: usize = MOST_PAIRS + 1;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Hit {
    pub item: usize,
    pub score: f64,
}

impl Hit {
    /// The better hit first. Items are numbered by their content, so a tie ends alike in every run.
    pub fn rank(&self, other: &Self) -> Ordering {
        other.score.total_cmp(&self.score).then(self.item.cmp(&other.item))
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Near {
    /// Best first. Each is exact, and within the threshold.
    pub hits: Vec<Hit>,
    /// Whether more are within the threshold.
    pub is_capped: bool,
}

impl Near {
    pub fn best_of(mut hits: Vec<Hit>) -> Self {
        hits.sort_unstable_by(Hit::rank);
        let is_capped = hits.len() > MOST_PAIRS;
        hits.truncate(MOST_PAIRS);
        Self { hits, is_capped }
    }
}

#[derive(Default)]
struct Best {
    hits: Mutex<Vec<Hit>>,
    /// The bits of the last score, once the list is full. In a crowd it spares most offers the lock.
    floor: AtomicU64,
}

/// The best hits offered so far, from any thread. Their order makes no difference, nor do repeats.
pub(super) struct Neighbours(Vec<Best>);

impl Neighbours {
    pub fn new(count: usize) -> Self {
        Self(std::iter::repeat_with(Best::default).take(count).collect())
    }

    pub fn of(&self, item: usize) -> MutexGuard<'_, Vec<Hit>> {
        self.0[item].hits.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether `hit` is good enough for the item's list.
    pub fn would_take(&self, item: usize, hit: Hit) -> bool {
        hit.score >= f64::from_bits(self.0[item].floor.load(Relaxed))
            && self.of(item).get(MOST_KEPT - 1).is_none_or(|last| hit.rank(last).is_lt())
    }

    pub fn offer(&self, item: usize, hit: Hit) {
        if hit.score < f64::from_bits(self.0[item].floor.load(Relaxed)) {
            return;
        }
        let mut hits = self.of(item);
        if let Err(place @ ..MOST_KEPT) = hits.binary_search_by(|other| other.rank(&hit)) {
            hits.truncate(MOST_KEPT - 1);
            hits.insert(place, hit);
        }
        if let Some(last) = hits.get(MOST_KEPT - 1) {
            self.0[item].floor.store(last.score.to_bits(), Relaxed);
        }
    }

    /// Offers each of the two to the other.
    pub fn link(&self, item: usize, hit: Hit) {
        self.offer(item, hit);
        self.offer(hit.item, Hit { item, ..hit });
    }

    pub fn into_near(self) -> Vec<Near> {
        let hits = |best: Best| best.hits.into_inner().unwrap_or_else(PoisonError::into_inner);
        self.0.into_iter().map(hits).map(Near::best_of).collect()
    }
}
