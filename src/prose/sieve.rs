//! A quick look at every word of a text, to find the few passages that are worth reading as sentences.
//!
//! Hyperscan would need a word of each phrase as a trigger, and most of those words are common. The sieve
//! knows only ASCII, skips all marks, and errs towards finding too much.

use foldhash::HashMap;

use super::word::chained;
use crate::facts::Tags;

const SLOT_BITS: u32 = 16;
const BLOCK: usize = 64;
/// Bytes of a word that the scorer counts.
const STEM_MASK: u64 = (1 << 48) - 1;
/// The scorer divides by the root of a passage's length. These two, in its thresholds, draw a line just
/// under that curve: what a passage must reach, and what each word adds to that.
const ALARM: f32 = 3.0;
const TOLL: f32 = 0.075;

#[derive(Default)]
struct Phrase {
    tags: Tags,
    goes_on: bool,
}

pub struct Sieve {
    phrases: HashMap<u64, Phrase>,
    /// A bit for each key of `phrases` that is of two words.
    pairs: Vec<u64>,
    /// By a word's slot, its place in `words`. Words that share a slot share their tags.
    slots: Vec<u16>,
    words: Vec<Tags>,
    /// By a feature's slot, a byte that tells it from others there, and its weight in tenths.
    weights: Vec<(u8, i8)>,
    alarm: i32,
    toll: i32,
}

#[derive(Default)]
pub struct Sifted<'a> {
    /// Where each listed word or phrase ends, in order.
    pub listed: Vec<(usize, &'a Tags)>,
    /// Places in passages that the scorer may pick.
    pub suspects: Vec<usize>,
}

fn spread(key: u64) -> u64 {
    (key ^ (key >> 29)).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

/// One of `1 << bits` slots, and a check byte.
fn slot(key: u64, bits: u32) -> (usize, u8) {
    ((spread(key) >> (64 - bits)) as usize, (spread(key) >> 32) as u8)
}

impl Sieve {
    const PAIR_BITS: u32 = SLOT_BITS + 3;
    const WORD_BITS: u32 = SLOT_BITS + 2;

    /// `features` are the scorer's, which picks a passage at `threshold`.
    pub fn new<'a>(
        phrases: impl Iterator<Item = (&'a str, Tags)>,
        features: impl Iterator<Item = (&'a str, f32)>,
        threshold: f32,
    ) -> Self {
        let mut sieve = Self {
            phrases: HashMap::default(),
            pairs: vec![0; (1 << Self::PAIR_BITS) / 64],
            slots: vec![0; 1 << Self::WORD_BITS],
            words: vec![Tags::NONE],
            weights: vec![(0, 0); 1 << SLOT_BITS],
            alarm: (threshold * ALARM * 10.0) as i32,
            toll: (threshold * TOLL * 10.0) as i32,
        };
        phrases.filter(|(phrase, _)| phrase.is_ascii()).for_each(|(phrase, tags)| sieve.list(phrase, tags));
        for (feature, weight) in features.filter(|(feature, _)| feature.is_ascii() && !feature.contains('@'))
        {
            let mut stems = Vec::new();
            each_word(feature.as_bytes(), |_, _, stem| stems.push(stem));
            let (at, check) = match stems[..] {
                [stem] => slot(stem, SLOT_BITS),
                [first, second] => slot(chained(first, second), SLOT_BITS),
                _ => continue,
            };
            let (held, weight) = (&mut sieve.weights[at], (weight * 10.0).round() as i8);
            if weight.unsigned_abs() > held.1.unsigned_abs() {
                *held = (check, weight);
            }
        }
        sieve
    }

    fn list(&mut self, phrase: &str, tags: Tags) {
        let mut keys = Vec::new();
        each_word(phrase.as_bytes(), |_, key, _| keys.push(key));
        match keys[..] {
            [] => {}
            // Its mark is what sets it apart.
            [_] if phrase.contains(' ') => {}
            [key] => {
                let number = &mut self.slots[slot(key, Self::WORD_BITS).0];
                if *number == 0 {
                    *number = self.words.len() as u16;
                    self.words.push(Tags::NONE);
                }
                self.words[usize::from(*number)] |= tags;
            }
            [first, second, ref rest @ ..] => {
                let mut key = chained(first, second);
                let (bit, _) = slot(key, Self::PAIR_BITS);
                self.pairs[bit / 64] |= 1 << (bit % 64);
                for word in rest {
                    self.phrases.entry(key).or_default().goes_on = true;
                    key = chained(key, *word);
                }
                self.phrases.entry(key).or_default().tags |= tags;
            }
        }
    }

    pub fn sift(&self, text: &str) -> Sifted<'_> {
        let mut sifted = Sifted { listed: Vec::with_capacity(text.len() / 16), suspects: Vec::new() };
        let (mut begun, mut last_key, mut last_stem, mut sum) = (Vec::<u64>::new(), 0, 0, 0);
        let weight = |feature: u64| {
            let (at, check) = slot(feature, SLOT_BITS);
            let (held, weight) = self.weights[at];
            i32::from(weight) * i32::from(held == check)
        };
        each_word(text.as_bytes(), |at, key, stem| {
            // A push that is taken back costs less than a branch that cannot be foretold.
            let number = self.slots[slot(key, Self::WORD_BITS).0];
            sifted.listed.push((at, &self.words[usize::from(number)]));
            sifted.listed.truncate(sifted.listed.len() - usize::from(number == 0));

            let (bit, _) = slot(chained(last_key, key), Self::PAIR_BITS);
            if self.pairs[bit / 64] & (1 << (bit % 64)) != 0 {
                begun.push(last_key);
            }
            begun.retain_mut(|phrase| {
                *phrase = chained(*phrase, key);
                let Some(known) = self.phrases.get(phrase) else { return false };
                sifted.listed.extend((!known.tags.is_empty()).then_some((at, &known.tags)));
                known.goes_on
            });

            sum = (sum + weight(stem) + weight(chained(last_stem, stem)) - self.toll).max(0);
            if sum > self.alarm {
                sifted.suspects.push(at);
                sum /= 2;
            }
            (last_key, last_stem) = (key, stem);
        });
        sifted
    }
}

/// Gives where each run of ASCII letters and digits starts, a key for it, and its stem, in lower case.
#[inline(always)]
fn each_word(text: &[u8], mut visit: impl FnMut(usize, u64, u64)) {
    let eight = |at: usize| match text[at..].first_chunk() {
        Some(bytes) => u64::from_le_bytes(*bytes),
        None => text[at..].iter().rfold(0, |all, byte| all << 8 | u64::from(*byte)),
    };
    let (blocks, rest) = text.as_chunks::<BLOCK>();
    let mut last_block = [0; BLOCK];
    last_block[..rest.len()].copy_from_slice(rest);
    let mut open = None;
    for (number, block) in blocks.iter().chain([&last_block]).enumerate() {
        let letters = letters_in(block);
        let mut edges = letters ^ (letters << 1 | u64::from(open.is_some()));
        let mut next_edge = || {
            let at = (edges != 0).then(|| number * BLOCK + edges.trailing_zeros() as usize)?;
            edges &= edges - 1;
            Some(at)
        };
        while let Some(start) = open.take().or_else(&mut next_edge) {
            let Some(end) = next_edge() else {
                open = Some(start);
                break;
            };
            // An HTML tag such as `<b>` is markup.
            if text.get(end) == Some(&b'>') && matches!(text[..start], [.., b'<'] | [.., b'<', b'/']) {
                continue;
            }
            let width = (end - start).min(8);
            let lowered = |at: usize| (eight(at) | 0x2020_2020_2020_2020) & (u64::MAX >> (64 - 8 * width));
            let head = lowered(start);
            visit(start, spread(head) ^ lowered(end - width).rotate_left(5), head & STEM_MASK);
        }
    }
}

/// A bit for each byte. It is written so that the compiler works on many at once.
#[inline(always)]
fn letters_in(block: &[u8; BLOCK]) -> u64 {
    let flags =
        block.map(|byte| u8::from(((byte | 0x20).wrapping_sub(b'a') < 26) | (byte.wrapping_sub(b'0') < 10)));
    let packed = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks::<8>().0.iter().rfold(0, |all, eight| all << 8 | packed(eight))
}

/// The first place from `from` on with a letter that the sieve cannot read and a word list may hold.
pub fn next_foreign(text: &str, from: usize) -> Option<usize> {
    // The first bytes of accented Latin, of Cyrillic, and of kana and Han.
    let is_lead = |byte: u8| (byte == 0xC3) | (byte & 0xFE == 0xD0) | (byte.wrapping_sub(0xE3) < 7);
    let bytes = &text.as_bytes()[from..];
    let blocks = bytes.as_chunks::<BLOCK>().0;
    let has_lead = |block: &[u8; BLOCK]| !block.is_ascii() && block.iter().any(|byte| is_lead(*byte));
    let block = blocks.iter().position(has_lead).unwrap_or(blocks.len());
    Some(from + block * BLOCK + bytes[block * BLOCK..].iter().position(|byte| is_lead(*byte))?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::tag;

    #[test]
    fn a_phrase_is_found_through_markup_at_any_alignment() {
        let phrases = [("hand it over", tag::SEND), ("overwriting", tag::WRITE)];
        let sieve = Sieve::new(phrases.into_iter(), [("hand it", 9.0)].into_iter(), 1.0);
        for padding in 0..130 {
            let text = format!("{}HAND <b>it</b>over, overwrite by Overwriting", ".".repeat(padding));
            let sifted = sieve.sift(&text);
            let found: Vec<_> = sifted.listed.iter().map(|(at, tags)| (at - padding, **tags)).collect();
            assert_eq!(found, [(14, tag::SEND), (33, tag::WRITE)]);
            assert_eq!(sifted.suspects[0], padding + 8);
        }
    }

    #[test]
    fn only_letters_are_foreign() {
        assert_eq!(
            ["a — b ✓", "a ключ", "a 鍵", "así"].map(|text| next_foreign(text, 0)),
            [None, Some(2), Some(2), Some(2)]
        );
    }
}
