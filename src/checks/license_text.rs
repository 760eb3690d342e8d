//! A licence file against the texts of the SPDX list.

use std::sync::{LazyLock, OnceLock};

use foldhash::HashSet;
use regex::{Captures, Regex};
use spdx::detection::TextData;
use spdx::text::LICENSE_TEXTS;

/// No licence is longer.
const LONGEST: usize = 128 << 10;
/// Texts are compared by runs of this many words.
const RUN: usize = 3;
const SAMPLES: usize = 12;
const LEAST_SCORE: f32 = 0.8;

/// Terms that take back what an open licence grants. They are looked for in lower-case words.
static RESTRICTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?x-u) \b(?: non\ ?commercial | non\ ?profit\ (?:use|purposes) | commons\ clause
        | (?:no|not|never|except|excluding|prohibit[a-z]*|forbid[a-z]*) \ (?:[a-z]+\ ){0,6} commercial
        | commercial[a-z]* \ (?:[a-z]+\ ){0,8} (?:prohibited|forbidden|not|requires?)\b
        | (?:personal|private|research|educational|academic|internal|evaluation) \ (?:use|purposes?) \ only
        | only \ (?:be\ used\ )? for \ (?:personal|private|research|educational|academic|internal|evaluation)
        | (?:may|shall|must|can)\ ?not \ (?:be\ )? (?:used\ (?:for|to|in|by)|sold|sell|resold|resell|redistribute) )",
    )
    .expect("a fixed pattern")
});
static BOTH_USES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("non ?commercial (?:and|or) commercial|commercial (?:and|or) non ?commercial")
        .expect("a fixed pattern")
});
const CHINESE_RESTRICTIONS: [&str; 5] = ["非商业", "禁止商", "不得用于商", "不可商用", "不得商用"];

pub struct LicenseText<'a> {
    text: &'a str,
    words: Vec<String>,
}

fn words_of(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

fn standard_words(id: &str) -> Vec<String> {
    spdx::license_id(id).map_or_else(Vec::new, |id| words_of(id.text()))
}

impl<'a> LicenseText<'a> {
    pub fn new(text: &'a str) -> Self {
        let text = &text[..text.floor_char_boundary(LONGEST)];
        let is_credit = |line: &&str| {
            let line = line.trim_start_matches(|c: char| !c.is_alphabetic());
            line.len() < 120 && line.starts_with("Copyright ") && !RESTRICTION.is_match(&line.to_lowercase())
        };
        Self { text, words: text.lines().filter(|line| !is_credit(line)).flat_map(words_of).collect() }
    }

    /// Whether each word is in a run that one of the `standards` has.
    fn covered_by(&self, standards: &[Vec<String>]) -> Vec<bool> {
        let runs: HashSet<_> = standards.iter().flat_map(|words| words.windows(RUN)).collect();
        let mut covered = vec![false; self.words.len()];
        for (at, _) in self.words.windows(RUN).enumerate().filter(|(_, run)| runs.contains(run)) {
            covered[at..at + RUN].fill(true);
        }
        covered
    }

    fn words_added_to(&self, id: &str) -> usize {
        self.covered_by(&[standard_words(id)]).into_iter().filter(|is_covered| !is_covered).count()
    }

    /// The licence whose text this is. `named` is the one that it calls itself: a plain copy of that,
    /// which nearly every file is, needs no matcher.
    pub fn identify(&self, named: Option<&'a str>) -> Option<&'a str> {
        static PREPARED: LazyLock<Vec<OnceLock<TextData>>> =
            LazyLock::new(|| LICENSE_TEXTS.iter().map(|_| OnceLock::new()).collect());
        let added = named.map_or(usize::MAX, |id| self.words_added_to(id));
        let is_whole = |id| self.words.len() * 10 >= standard_words(id).len() * 8;
        if added <= RUN && named.is_some_and(is_whole) {
            return named;
        }
        let ours = OnceLock::new();
        let scored = self.candidates().into_iter().map(|(index, id)| {
            let standard = PREPARED[index].get_or_init(|| TextData::new(LICENSE_TEXTS[index].1));
            (standard.match_score(ours.get_or_init(|| TextData::new(self.text))), id)
        });
        // Of the ids that share a text, the first is the plainest.
        let best = scored.filter(|(score, _)| *score >= LEAST_SCORE).rev().max_by(|a, b| a.0.total_cmp(&b.0));
        // Apache-2.0 without its appendix scores higher against licences that were derived from it.
        best.map(|(_, id)| id).filter(|id| self.words_added_to(id).saturating_add(RUN) < added).or(named)
    }

    /// The licences of which this has most of some sampled runs. Preparing all 700 would take seconds.
    fn candidates(&self) -> Vec<(usize, &'static str)> {
        let runs: HashSet<_> = self.words.windows(RUN).collect();
        let has_samples = |standard: &str| {
            let found = (1..=SAMPLES).filter(|sample| {
                let start = standard.ceil_char_boundary(standard.len() * sample / (SAMPLES + 2));
                let words = words_of(&standard[start..standard.ceil_char_boundary(start + 64)]);
                words.get(1..=RUN).is_some_and(|run| runs.contains(run))
            });
            found.count() * 3 >= SAMPLES * 2
        };
        let is_current = |id: &str| spdx::license_id(id).is_some_and(|id| !id.is_deprecated());
        let alike = LICENSE_TEXTS.iter().enumerate().filter(|(_, (id, text))| {
            text.len() <= self.text.len() * 2 && is_current(id) && has_samples(text)
        });
        alike.map(|(index, (id, _))| (index, *id)).collect()
    }

    /// Whether it adds a restriction to `id` that is no part of that or of another licence in the file.
    /// One such sentence hardly moves a matcher's score.
    pub fn restricts(&self, id: &str) -> bool {
        let is_restricted_beyond = |standards: &[Vec<String>]| {
            let (covered, joined) = (self.covered_by(standards), self.words.join(" "));
            // Naming both kinds of use restricts neither. The count of words is kept.
            let joined =
                BOTH_USES.replace_all(&joined, |both: &Captures| both[0].replace("commercial", "any"));
            let (mut counted, mut first) = (0, 0);
            RESTRICTION.find_iter(&joined).any(|found| {
                first += joined[counted..found.start()].matches(' ').count();
                counted = found.start();
                covered[first..=first + found.as_str().matches(' ').count()].contains(&false)
            })
        };
        let own = standard_words(id);
        if own.is_empty() || id.contains("-NC") || id.contains("Noncommercial") {
            return false;
        }
        let with_others = || self.candidates().into_iter().map(|(_, id)| id).chain([id]).map(standard_words);
        CHINESE_RESTRICTIONS.iter().any(|words| self.text.contains(words))
            || is_restricted_beyond(&[own]) && is_restricted_beyond(&with_others().collect::<Vec<_>>())
    }
}
