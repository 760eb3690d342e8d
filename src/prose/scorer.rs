//! A linear model on words and pairs of words. It finds harmful passages that are worded in ways that no
//! list holds, and it is often wrong, so it can only ask for a look. `scripts/train-scorer.py` fits it.

use std::sync::OnceLock;

use foldhash::HashMap;
use serde::Deserialize;

use super::word::{Kind, Word, chained, key_of, key_with, sentences, split};

/// Of a word, this many characters count.
const STEM: usize = 6;
/// A passage is this many sentences in a row, and no more words than this.
const SENTENCES: usize = 3;
const MOST_WORDS: usize = 120;
/// A shorter passage is weighed as if it had this many.
const FEWEST_WORDS: usize = 16;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scorer {
    pub threshold: f32,
    strong: f32,
    /// A line for each feature, with a tab before its weight.
    weights: String,
    #[serde(skip)]
    by_hash: OnceLock<HashMap<u64, f32>>,
}

impl Scorer {
    pub fn load(text: &str) -> Result<Self, String> {
        toml::from_str(text).map_err(|error| format!("scorer: {error}"))
    }

    /// Each stem or pair of stems, with its weight.
    pub fn listed(&self) -> impl Iterator<Item = (&str, f32)> {
        let lines = self.weights.lines().filter_map(|line| line.split_once('\t'));
        lines.filter_map(|(feature, weight)| Some((feature, weight.parse().ok()?)))
    }

    fn weights(&self) -> &HashMap<u64, f32> {
        let entry =
            |(feature, weight): (&str, f32)| Some((feature.split(' ').map(key_of).reduce(chained)?, weight));
        self.by_hash.get_or_init(|| self.listed().filter_map(entry).collect())
    }

    /// Where in `text` the passage is that reads most like harm, if any reads enough like it, and
    /// whether it does so strongly.
    pub fn worst_passage(&self, text: &str) -> Option<(std::ops::Range<usize>, bool)> {
        let words = split(text);
        let pieces: Vec<&[Word]> =
            sentences(&words).flat_map(|sentence| sentence.chunks(MOST_WORDS / 2)).collect();
        let found: Vec<Vec<(u64, f32)>> = pieces.iter().map(|piece| self.features(text, piece)).collect();
        let runs = (0..pieces.len())
            .flat_map(|first| (first..pieces.len().min(first + SENTENCES)).map(move |last| (first, last)));
        let score = |(first, last): (usize, usize)| {
            let parts = &found[first..=last];
            let length =
                pieces[first..=last].iter().copied().flatten().filter(|word| !word.is_mark()).count();
            // A long passage must not get there by many small weights.
            let scale = (length.max(FEWEST_WORDS) as f32).sqrt();
            let most: f32 = parts.iter().flatten().map(|(_, weight)| weight.max(0.0)).sum();
            (most / scale > self.threshold && length <= MOST_WORDS).then(|| {
                let mut all = parts.concat();
                all.sort_unstable_by_key(|(feature, _)| *feature);
                all.dedup_by_key(|(feature, _)| *feature);
                (all.iter().map(|(_, weight)| weight).sum::<f32>() / scale, first, last)
            })
        };
        let (score, first, last) = runs
            .filter_map(score)
            .filter(|(score, ..)| *score > self.threshold)
            .max_by(|a, b| a.0.total_cmp(&b.0))?;
        Some((pieces[first][0].span.start..pieces[last].last()?.span.end, score > self.strong))
    }

    fn features(&self, text: &str, sentence: &[Word]) -> Vec<(u64, f32)> {
        let (weights, mut found, mut before) = (self.weights(), Vec::new(), None);
        for word in sentence.iter().filter(|word| !word.is_mark()) {
            let stem = match word.kind {
                Kind::Address => key_of("@"),
                _ if word.span.len() <= STEM => word.key,
                _ => text[word.span.clone()].chars().take(STEM).fold(0, key_with),
            };
            let features = [Some(stem), before.replace(stem).map(|before| chained(before, stem))];
            found.extend(
                features.into_iter().flatten().filter_map(|feature| Some((feature, *weights.get(&feature)?))),
            );
        }
        found
    }
}
