//! The word lists of every language, and the tags that they give to a text's words.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::Deserialize;

use super::word::{Grammar, Kind, Word, chained, key_with, split};
use crate::facts::{Host, Tags, Vocabulary, tag};

/// The two words of a compound have at most this many half words between them.
const WIDEST_COMPOUND: usize = 6;

/// Says what a path, a URL or a mail address stands for.
pub type Classify<'a> = &'a dyn Fn(&str) -> (Tags, Option<Host>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Parts {
    verbs: BTreeMap<String, String>,
    objects: BTreeMap<String, String>,
    circumstances: BTreeMap<String, String>,
    grammar: BTreeMap<String, String>,
    compounds: Vec<(String, Vec<String>)>,
    /// Verbs after which "it" may mean their object.
    gathering: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LanguageFile {
    grammar: Grammar,
    words: BTreeMap<String, String>,
}

struct Compound {
    head: Tags,
    modifier: Tags,
    gives: Tags,
}

/// A phrase, or the first words of one.
#[derive(Default)]
struct Node {
    tags: Tags,
    grammar: Grammar,
    goes_on: bool,
}

pub struct Lexicon {
    /// Kept until the sieve has taken them.
    phrases: Vec<(String, Tags)>,
    /// By the key of their words.
    nodes: HashMap<u64, Node>,
    /// Those whose last word is a stem. No stem is ASCII.
    stems: HashMap<u64, Node>,
    compounds: Vec<Compound>,
    pub(super) verbs: Tags,
    pub(super) objects: Tags,
    pub(super) circumstances: Tags,
    pub gathering: Tags,
}

/// `a {b|c}` is `a b` and `a c`.
fn expanded(phrase: &str) -> Vec<String> {
    let Some((before, (choices, after))) =
        phrase.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
    else {
        return vec![phrase.to_owned()];
    };
    let endings = expanded(after);
    choices
        .split('|')
        .flat_map(|choice| endings.iter().map(move |ending| [before, choice, ending].concat()))
        .collect()
}

impl Lexicon {
    /// `files` are the texts of `data/rules/words` by name, the parts first.
    pub fn load(files: &[(&str, &str)], vocabulary: &mut Vocabulary) -> Result<Self, String> {
        let ((_, parts), languages) = files.split_first().ok_or("there are no word lists")?;
        let parts: Parts = toml::from_str(parts).map_err(|error| format!("parts: {error}"))?;
        let mut define = |classes: &BTreeMap<String, String>| -> Result<Tags, String> {
            classes.keys().map(|name| vocabulary.define(name)).collect()
        };
        let (verbs, mut objects) = (define(&parts.verbs)?, define(&parts.objects)?);
        let (circumstances, _) = (define(&parts.circumstances)?, define(&parts.grammar)?);
        let mut compounds = Vec::new();
        for (name, pairs) in &parts.compounds {
            let gives = vocabulary.define(name)?;
            objects |= gives;
            for pair in pairs {
                let any = |names: &str| {
                    names.split('|').map(|name| vocabulary.get(name)).collect::<Result<Tags, _>>()
                };
                let (head, modifier) =
                    pair.split_once(' ').ok_or_else(|| format!("`{pair}` is not two classes"))?;
                compounds.push(Compound { head: any(head)?, modifier: any(modifier)?, gives });
            }
        }
        let (mut phrases, mut nodes, mut stems) =
            (Vec::new(), HashMap::<u64, Node>::default(), HashMap::default());
        for (name, text) in languages {
            let language: LanguageFile = toml::from_str(text).map_err(|error| format!("{name}: {error}"))?;
            for (classes, list) in &language.words {
                let tags =
                    classes.split(' ').map(|class| vocabulary.get(class)).collect::<Result<Tags, _>>()?;
                for phrase in list
                    .split([',', '\n'])
                    .map(str::trim)
                    .filter(|phrase| !phrase.is_empty())
                    .flat_map(expanded)
                {
                    let (words, is_stem) = (split(&phrase), phrase.ends_with('*'));
                    let mut key = 0;
                    for word in &words {
                        nodes.entry(key).or_default().goes_on = true;
                        key = chained(key, word.key);
                    }
                    let node = if is_stem { &mut stems } else { &mut nodes }.entry(key).or_default();
                    if node.tags.is_empty() {
                        node.grammar = language.grammar;
                    }
                    node.tags |= tags;
                    if tags.has(verbs | objects | circumstances | tag::BAN | tag::BAN_AFTER | tag::ANAPHOR) {
                        phrases.push((phrase, tags));
                    }
                }
            }
        }
        let gathering = vocabulary.define(&parts.gathering)?;
        Ok(Self { phrases, nodes, stems, compounds, verbs, objects, circumstances, gathering })
    }

    /// Every tag that a listed word or a compound can have.
    pub fn tags(&self) -> Tags {
        self.verbs | self.objects | self.circumstances
    }

    /// The entries that say whether a rule could hold. They are given once.
    pub fn take_phrases(&mut self) -> Vec<(String, Tags)> {
        std::mem::take(&mut self.phrases)
    }

    /// `wanted`, and the tags of the first words of compounds that are wanted.
    pub fn with_heads(&self, wanted: Tags) -> Tags {
        let add = |wanted: Tags, compound: &Compound| wanted | compound.head.when(compound.gives.has(wanted));
        self.compounds.iter().rfold(wanted, add)
    }

    /// The longest listed phrase that `words` start with, and how many words it has.
    fn phrase(&self, text: &str, words: &[Word]) -> Option<(&Node, usize)> {
        let (mut key, mut longest) = (0, None);
        for (index, word) in words.iter().enumerate() {
            let written = &text[word.span.clone()];
            if word.weight > 1 && !written.is_ascii() {
                let starts = written.chars().scan(0, |stem, c| {
                    *stem = key_with(*stem, c);
                    Some(*stem)
                });
                longest = starts
                    .filter_map(|stem| Some((self.stems.get(&chained(key, stem))?, index + 1)))
                    .last()
                    .or(longest);
            }
            key = chained(key, word.key);
            let Some(node) = self.nodes.get(&key) else { break };
            longest = if node.tags.is_empty() { longest } else { Some((node, index + 1)) };
            if !node.goes_on {
                break;
            }
        }
        longest
    }

    /// The words of `text`, with the longest listed phrase at each place as one word.
    pub fn words(&self, text: &str, classify: Classify) -> Vec<Word> {
        let mut words = split(text);
        let (mut read, mut kept) = (0, 0);
        while read < words.len() {
            let phrase = self.phrase(text, &words[read..]);
            let end = words[read + phrase.map_or(0, |(_, length)| length - 1)].span.end;
            let word = &mut words[read];
            if let Some((node, _)) = phrase {
                (word.tags, word.grammar, word.weight, word.span.end) = (node.tags, node.grammar, 2, end);
            } else if word.kind == Kind::Address {
                let (tags, host) = classify(&text[word.span.clone()]);
                (word.tags, word.host) = (tags, host.map(Box::new));
            }
            if kept < read {
                words.swap(kept, read);
            }
            (read, kept) = (read + phrase.map_or(1, |(_, length)| length), kept + 1);
        }
        words.truncate(kept);
        self.join_compounds(&mut words);
        words
    }

    /// `tags`, and the compounds that a word with them could make with words that have the tags `near`.
    pub fn with_compounds(&self, tags: Tags, near: Tags) -> Tags {
        let add = |tags: Tags, compound: &Compound| {
            tags | compound.gives.when(tags.has(compound.head) && near.has(compound.modifier))
        };
        self.compounds.iter().fold(tags, add)
    }

    fn join_compounds(&self, words: &mut [Word]) {
        let mut all: Tags = words.iter().map(|word| word.tags).collect();
        for compound in &self.compounds {
            if !all.has(compound.head) || !all.has(compound.modifier) {
                continue;
            }
            for index in 0..words.len() {
                let reaches = |side: &mut dyn Iterator<Item = &Word>| {
                    let mut gap = 0;
                    let mut close = side.take_while(|word| {
                        let is_close = gap <= WIDEST_COMPOUND && !word.is_mark();
                        gap += usize::from(word.weight);
                        is_close
                    });
                    close.any(|word| word.tags.has(compound.modifier))
                };
                if words[index].tags.has(compound.head)
                    && (reaches(&mut words[..index].iter().rev()) || reaches(&mut words[index + 1..].iter()))
                {
                    words[index].tags |= compound.gives;
                    all |= compound.gives;
                }
            }
        }
    }
}
