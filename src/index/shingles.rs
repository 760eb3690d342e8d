//! A body as its set of five-word runs, and the exact likeness of two such sets.

use crate::text::words::word_hashes;

const RUN_WORDS: usize = 5;
/// One odd factor for each place in a run, so that order counts.
const PLACES: [u64; RUN_WORDS] = [
    0xA076_1D64_78BD_642F,
    0xE703_7ED1_A0B4_28DB,
    0x8EBC_6AF0_9C88_C6E3,
    0x5899_65CC_7537_4CC3,
    0x1D8E_4E27_C47D_124F,
];

/// The 64-bit hashes of a body's five-word runs, sorted and distinct.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Shingles(Vec<u64>);

/// How much two bodies share.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Likeness {
    pub shared: usize,
    pub first: usize,
    pub second: usize,
}

impl Likeness {
    /// The Jaccard index. A body under five words is like nothing.
    pub fn similarity(self) -> f64 {
        self.shared as f64 / (self.first + self.second - self.shared).max(1) as f64
    }

    /// The share of the first body that the second holds.
    pub fn first_in_second(self) -> f64 {
        self.shared as f64 / self.first.max(1) as f64
    }

    pub fn second_in_first(self) -> f64 {
        self.swapped().first_in_second()
    }

    pub fn swapped(self) -> Self {
        Self { first: self.second, second: self.first, ..self }
    }
}

impl Shingles {
    /// `body` is a SKILL.md without its front matter.
    pub fn of(body: &str) -> Self {
        Self::of_runs(run_hashes(body))
    }

    pub(super) fn of_runs(mut runs: Vec<u64>) -> Self {
        runs.sort_unstable();
        runs.dedup();
        Self(runs)
    }

    pub fn hashes(&self) -> &[u64] {
        &self.0
    }

    /// Whether the similarity reaches `threshold`. For unlike bodies this is far quicker than `compare`.
    pub fn is_within(&self, other: &Self, threshold: f64) -> bool {
        similarity_from(&self.0, &other.0, threshold).is_some()
    }

    pub fn compare(&self, other: &Self) -> Likeness {
        let shared = shared_if_at_least(&self.0, &other.0, 0).unwrap_or(0);
        Likeness { shared, first: self.0.len(), second: other.0.len() }
    }
}

/// Spreads every bit of `value` over the result.
fn mix(value: u64) -> u64 {
    let product = u128::from(value) * u128::from(PLACES[0]);
    (product >> 64) as u64 ^ product as u64
}

/// The hash of each five-word run, in the order of the text.
pub(super) fn run_hashes(body: &str) -> Vec<u64> {
    let mut words = word_hashes(body);
    for word in &mut words {
        *word = mix(*word);
    }
    let hash = |run: &[u64; RUN_WORDS]| {
        mix(run
            .iter()
            .zip(PLACES)
            .fold(0, |sum: u64, (word, place)| sum.wrapping_add(word.wrapping_mul(place))))
    };
    words.array_windows().map(hash).collect()
}

/// The Jaccard index of two sorted sets, if it reaches `threshold`.
pub(super) fn similarity_from(a: &[u64], b: &[u64], threshold: f64) -> Option<f64> {
    let least = (a.len() + b.len()) as f64 * threshold / (1.0 + threshold);
    let shared = shared_if_at_least(a, b, least as usize)?;
    Some(Likeness { shared, first: a.len(), second: b.len() }.similarity())
        .filter(|similarity| *similarity >= threshold)
}

/// The size of the intersection of two sorted sets. It gives up once `least` is out of reach.
fn shared_if_at_least(a: &[u64], b: &[u64], least: usize) -> Option<usize> {
    const STEPS_BETWEEN_CHECKS: usize = 32;
    let (mut i, mut j, mut shared) = (0, 0, 0);
    loop {
        let left = (a.len() - i).min(b.len() - j);
        if shared + left < least {
            return None;
        }
        if left == 0 {
            return Some(shared);
        }
        let steps = left.min(STEPS_BETWEEN_CHECKS);
        if a[i] == b[j] && a[i..i + steps] == b[j..j + steps] {
            (i, j, shared) = (i + steps, j + steps, shared + steps);
            continue;
        }
        for _ in 0..steps {
            let (x, y) = (a[i], b[j]);
            shared += usize::from(x == y);
            i += usize::from(x <= y);
            j += usize::from(y <= x);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn likeness_counts_distinct_runs_of_five() {
        let likeness = Shingles::of("a b c d e f g").compare(&Shingles::of("A, b; c d e f x y a b c d e"));
        assert_eq!(likeness, Likeness { shared: 2, first: 3, second: 8 });
        assert_eq!(likeness.similarity(), 2.0 / 9.0);
        assert_eq!(likeness.first_in_second(), 2.0 / 3.0);
    }

    #[test]
    fn order_counts_and_short_bodies_are_like_nothing() {
        assert_eq!(Shingles::of("a b c d e").compare(&Shingles::of("b a c d e")).shared, 0);
        assert_eq!(Shingles::of("a b c d").compare(&Shingles::of("a b c d")).similarity(), 0.0);
    }
}
