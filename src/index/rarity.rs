//! How much it says that two texts share a trait: little, if a template or a popular library gave it to many.

use std::f32::consts::LN_2;
use std::sync::LazyLock;

use super::traits::{Channel, HASH_BITS, HASH_MASK};

/// Hashes are split into so many ranges, since a text's sample covers only the lowest.
const RANGE_BITS: u32 = 5;
const MOST_SLOTS: usize = 1 << 26;
/// In a small registry nothing is known to be common, and all traits weigh much the same.
const FEWEST_TEXTS: f32 = 64.0;

#[derive(Clone, Copy, Default)]
pub struct Rarity<'a> {
    /// How many texts have each trait, by its hash. Two traits may share a slot.
    pub holders: &'a [u16],
    /// For each channel and range, the logarithm of how many texts' samples cover it.
    pub sampled: &'a [f32],
}

fn slot(it: u32, slots: usize) -> usize {
    ((u64::from(it.wrapping_mul(0x9E37_79B1)) * slots as u64) >> 32) as usize
}

fn range(it: u32) -> usize {
    (it >> (HASH_BITS - RANGE_BITS)) as usize
}

/// The highest trait that a text's sample of `channel` would have held.
pub fn reach(channel: Channel, sample: &[u32]) -> u32 {
    sample.get(channel.most() - 1).copied().unwrap_or((channel as u32) << HASH_BITS | HASH_MASK)
}

/// The arrays of a [`Rarity`], for texts with `total` traits in all.
pub fn count<'a>(texts: impl Iterator<Item = &'a [u32]>, total: usize) -> (Vec<u16>, Vec<f32>) {
    let slots = total.next_power_of_two().clamp(1 << 16, MOST_SLOTS);
    let (mut holders, mut sampled) = (vec![0u16; slots], vec![0u32; Channel::ALL.len() << RANGE_BITS]);
    for traits in texts {
        for it in traits {
            holders[slot(*it, slots)] = holders[slot(*it, slots)].saturating_add(1);
        }
        for channel in Channel::ALL {
            let covered = range((channel as u32) << HASH_BITS)..=range(reach(channel, channel.of(traits)));
            sampled[covered].iter_mut().for_each(|count| *count += 1);
        }
    }
    (holders, sampled.into_iter().map(|count| (count as f32 + FEWEST_TEXTS).ln()).collect())
}

impl Rarity<'_> {
    pub fn holders(self, it: u32) -> usize {
        self.holders.get(slot(it, self.holders.len())).map_or(0, |count| usize::from(*count))
    }

    /// From 0 to 1, which is for a trait that no third text has.
    pub fn weight(self, it: u32) -> f32 {
        static LOGARITHMS: LazyLock<Vec<f32>> =
            LazyLock::new(|| (0..=u16::MAX).map(|count| f32::from(count.max(2)).ln()).collect());
        let weigh = |texts: &f32| ((texts - LOGARITHMS[self.holders(it)]) / (texts - LN_2)).max(0.0).powi(2);
        self.sampled.get(range(it)).map_or(1.0, weigh)
    }
}
