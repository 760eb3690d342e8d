//! Plain words for the prefilter. They are no findings: they say where parsing is worth its cost.

use std::collections::BTreeMap;

use crate::facts::{Cue, Tags};
use crate::prose::Trigger;
use crate::text::words::stands_alone;

/// How much markup and blank space may stand between two words of a phrase.
const WIDEST_GAP: usize = 48;

/// Where a sign of code starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spot {
    pub at: usize,
    pub cue: Cue,
}

/// The signs in one text, each kind in order of place.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Signs {
    pub code: Vec<Spot>,
    /// Listed phrases, with their tags.
    pub phrases: Vec<(usize, Tags)>,
    /// Words that harmful passages often have.
    pub wording: Vec<usize>,
}

enum Meaning {
    Code(Cue),
    /// It is the rarest word of each.
    Phrases(Vec<Trigger>),
    Wording,
}

pub(super) struct Sign {
    pub regex: String,
    length: usize,
    /// Whether no letter may stand before it, and after it.
    bounds: (bool, bool),
    meaning: Meaning,
}

impl Sign {
    pub fn of_code(word: &str, cue: Cue) -> Self {
        // A longer sign may be the start of a name: `writeFileSync`, `base64 -di`.
        let is_name = word.len() < 5 && word.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let is_dot_file = word.starts_with('.') && matches!(cue, Cue::Source | Cue::Target) && word.len() < 8;
        let is_word = word.starts_with(char::is_alphabetic) && !word.ends_with("code(");
        Self::new(word, (is_word || is_dot_file, is_name || is_dot_file), Meaning::Code(cue))
    }

    pub fn of_wording(trigger: &Trigger) -> impl Iterator<Item = Self> {
        let (word, bounds) = anchor(trigger);
        spellings(&word).into_iter().map(move |word| Self::new(&word, bounds, Meaning::Wording))
    }

    pub fn of_phrases(triggers: Vec<Trigger>) -> impl Iterator<Item = Self> {
        let mut by_word: BTreeMap<(String, (bool, bool)), Vec<Trigger>> = BTreeMap::new();
        for trigger in triggers {
            let (word, bounds) = anchor(&trigger);
            // The words around one that is not ASCII are left to the reader of sentences.
            if trigger.words.iter().all(|word| word.is_ascii()) {
                by_word.entry((word, bounds)).or_default().push(trigger);
                continue;
            }
            for word in spellings(&word) {
                by_word.entry((word, bounds)).or_default().push(Trigger {
                    words: Vec::new(),
                    rarest: 0,
                    ..trigger
                });
            }
        }
        by_word
            .into_iter()
            .map(|((word, bounds), phrases)| Self::new(&word, bounds, Meaning::Phrases(phrases)))
    }

    fn new(word: &str, bounds: (bool, bool), meaning: Meaning) -> Self {
        Self { regex: regex::escape(word), length: word.len(), bounds, meaning }
    }

    /// Notes a hit that ends at `end`, if it is one.
    pub fn note(&self, text: &str, end: usize, signs: &mut Signs) {
        let (bytes, at) = (text.as_bytes(), end.saturating_sub(self.length));
        // `\n` in a string is no letter.
        let follows_letter = match bytes[..at] {
            [.., b'\\', _] => false,
            [.., last] => last.is_ascii_alphanumeric(),
            [] => false,
        };
        if (self.bounds.0 && follows_letter)
            || (self.bounds.1 && bytes.get(end).is_some_and(u8::is_ascii_alphabetic))
        {
            return;
        }
        let at = text.floor_char_boundary(at);
        match &self.meaning {
            Meaning::Code(cue) => signs.code.push(Spot { at, cue: *cue }),
            Meaning::Wording => signs.wording.push(at),
            Meaning::Phrases(phrases) => {
                let tags: Tags = phrases
                    .iter()
                    .filter(|phrase| stands_at(phrase, bytes, at, end))
                    .map(|phrase| phrase.tags)
                    .collect();
                signs.phrases.extend((!tags.is_empty()).then_some((at, tags)));
            }
        }
    }
}

/// What is looked for of a phrase, and whether it must be a whole word on each side.
fn anchor(trigger: &Trigger) -> (String, (bool, bool)) {
    if trigger.words.iter().any(|word| word.contains(stands_alone)) {
        let runs = trigger.words.split(|word| word.is_ascii()).map(<[String]>::concat);
        return (runs.max_by_key(String::len).unwrap_or_default(), (false, false));
    }
    // An apostrophe has two spellings.
    let word = trigger.words[trigger.rarest].split('\'').next().unwrap_or_default();
    let is_stem = trigger.is_stem && trigger.rarest + 1 == trigger.words.len();
    (word.to_owned(), (word.is_ascii(), word.is_ascii() && !is_stem))
}

/// The prefilter folds the case of ASCII alone, so any other word is looked for in each usual spelling.
fn spellings(word: &str) -> Vec<String> {
    let mut spellings = vec![word.to_owned()];
    if !word.is_ascii() {
        let (first, rest) = word.split_at(word.ceil_char_boundary(1));
        spellings.extend([first.to_uppercase() + rest, word.to_uppercase()]);
        spellings
            .extend(word.match_indices('е').map(|(at, _)| format!("{}ё{}", &word[..at], &word[at + 2..])));
        spellings.dedup();
    }
    spellings
}

/// Whether the words next to the phrase's rarest one, found at `at..end`, are the phrase's own.
fn stands_at(phrase: &Trigger, text: &[u8], at: usize, end: usize) -> bool {
    let Some(own) = phrase.words.get(phrase.rarest) else { return true };
    let is_gap = |byte: &&u8| !byte.is_ascii_alphanumeric() && !matches!(byte, b':' | b'<' | b'>');
    let has_tag = |near: Option<&u8>| matches!(near, Some(b'<' | b'>'));
    let next = own
        .split_once('\'')
        .map(|(_, ending)| ending)
        .or(phrase.words.get(phrase.rarest + 1).map(String::as_str));
    let fits_after = next.is_none_or(|word| {
        let rest = &text[end + text[end..].iter().take(WIDEST_GAP).take_while(is_gap).count()..];
        let word = word.split('\'').next().unwrap_or_default().as_bytes();
        rest.get(..word.len()).is_some_and(|found| found.eq_ignore_ascii_case(word))
            || has_tag(rest.first())
            || word == b"]"
    });
    fits_after
        && phrase.words[..phrase.rarest].last().is_none_or(|word| {
            let lead = &text[..at - text[..at].iter().rev().take(WIDEST_GAP).take_while(is_gap).count()];
            let word = word.rsplit('\'').next().unwrap_or_default().as_bytes();
            let start = lead.len().checked_sub(word.len());
            start.is_some_and(|start| lead[start..].eq_ignore_ascii_case(word)) || has_tag(lead.last())
        })
}
