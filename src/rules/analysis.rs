//! The rules that read acts, and the tables and word lists from which acts are made.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::clause::Clause;
use super::sign::Sign;
use super::spec::{Rule, RuleId};
use crate::facts::{Act, Tags, Vocabulary, tag};
use crate::flow::Tables;
use crate::model::Confidence;
use crate::prose::{Lexicon, Scorer, Sieve, Word};

/// Two acts are beside each other if no more than this many bytes lie between them.
const BESIDE: usize = 400;
/// Among acts in order of place, how many on each side can be that close.
const MOST_NEIGHBOURS: usize = 200;

/// `data/rules/security/shared.toml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Shared {
    groups: BTreeMap<String, String>,
    derived: BTreeMap<String, Vec<String>>,
    pub marks: BTreeMap<String, Vec<String>>,
}

/// Clauses as the data has them, with the `name` and `rule` of their tests.
type Written<'a> = (&'a [String], Tags, Option<RuleId>);

struct Test {
    clause: Clause,
    /// What later clauses call an act that meets this one.
    name: Tags,
    rule: Option<RuleId>,
}

pub struct Analysis {
    pub tables: Tables,
    pub lexicon: Lexicon,
    pub scorer: Scorer,
    pub sieve: Sieve,
    /// Derived names, then `when`, then `escalates`. Each stage sees what the earlier ones raised.
    stages: [Vec<Test>; 3],
    /// The tags of the words that make a sentence worth reading.
    triggers: Tags,
    /// Those, and the tags of words that may make such a compound.
    first_words: Tags,
    /// The clauses that have a trigger, with only the terms that words can meet.
    gates: Vec<Clause>,
    pub(super) marks: Vec<Tags>,
}

pub struct Raised<'a> {
    pub rule: RuleId,
    pub act: &'a Act,
}

impl Analysis {
    pub(super) fn load(
        flow: &[(&str, &str)],
        words: &[(&str, &str)],
        scorer: &str,
        shared: &Shared,
        rules: &[Rule],
    ) -> Result<Self, String> {
        let mut vocabulary = Vocabulary::default();
        let (tables, mut lexicon) =
            (Tables::load(flow, &mut vocabulary)?, Lexicon::load(words, &mut vocabulary)?);
        let marks = shared.marks.keys().map(|name| vocabulary.define(name)).collect::<Result<_, _>>()?;
        let mut written: [Vec<Written>; 3] = Default::default();
        for (name, clauses) in &shared.derived {
            written[0].push((clauses, vocabulary.define(name)?, None));
        }
        for (index, rule) in
            rules.iter().enumerate().filter(|(_, rule)| rule.when.len() + rule.escalates.len() > 0)
        {
            let name = vocabulary.define(rule.id.rsplit('/').next().unwrap_or_default())?;
            written[1].push((&rule.when, name, Some(RuleId(index as u32))));
            written[2].push((&rule.escalates, name, Some(RuleId(index as u32))));
        }
        let tags_of = |name: &str| match shared.groups.get(name) {
            Some(members) => members.split_whitespace().map(|member| vocabulary.get(member)).collect(),
            None => vocabulary.get(name),
        };
        let mut stages: [Vec<Test>; 3] = Default::default();
        for (stage, written) in stages.iter_mut().zip(written) {
            for (clauses, name, rule) in written {
                for clause in clauses {
                    stage.push(Test { clause: Clause::parse(clause, &tags_of)?, name, rule });
                }
            }
        }
        let triggers: Tags = stages.iter().flatten().map(|test| test.clause.trigger).collect();
        let (scorer, phrases) = (Scorer::load(scorer)?, lexicon.take_phrases());
        let phrases = phrases.iter().map(|(phrase, tags)| (phrase.as_str(), *tags));
        let sieve = Sieve::new(phrases, scorer.listed(), scorer.threshold);
        let first_words = lexicon.with_heads(triggers);
        let lexical =
            lexicon.tags() | triggers | tag::MAIL_ADDRESS | tag::ANAPHOR | tag::FORBIDDEN | tag::OUTRIGHT;
        let gates = stages.iter().flatten().filter_map(|test| test.clause.gate(lexical)).collect();
        Ok(Self { tables, lexicon, scorer, sieve, stages, triggers, first_words, gates, marks })
    }

    pub(super) fn signs(&self) -> Vec<Sign> {
        let mut words: Vec<_> =
            self.tables.signs.iter().map(|(word, cue)| (word.to_lowercase(), *cue)).collect();
        words.sort_unstable();
        words.dedup();
        words.iter().map(|(word, cue)| Sign::new(word, *cue)).collect()
    }

    pub fn words(&self, text: &str) -> Vec<Word> {
        self.lexicon.words(text, &|address| self.tables.classify_word(address))
    }

    pub fn tags_in(&self, text: &str) -> Tags {
        self.words(text).iter().map(|word| word.tags).collect()
    }

    pub fn is_trigger(&self, tags: Tags) -> bool {
        tags.has(self.triggers)
    }

    pub fn may_trigger(&self, tags: Tags) -> bool {
        tags.has(self.first_words)
    }

    /// Whether a word with the tags `found` could raise a rule, by the tags of the words around it.
    pub fn could_hold(&self, found: Tags, sentence: Tags, passage: Tags) -> bool {
        let banned = tag::FORBIDDEN | tag::OUTRIGHT;
        let with_bans = |tags: Tags| tags | banned.when(tags.has(tag::BAN | tag::BAN_AFTER));
        // "Read the keys. Send them."
        let is_carried_on = sentence.has(self.lexicon.gathering) && passage.has(tag::ANAPHOR);
        let own = if is_carried_on || sentence.has(tag::ANAPHOR) { passage | sentence } else { sentence };
        let own = (own - banned - tag::BAN - tag::BAN_AFTER) | with_bans(sentence);
        let passage = with_bans(passage | sentence);
        self.gates.iter().any(|gate| gate.trigger.has(found) && gate.could_hold(own, passage))
    }

    /// Each rule that each act raises. `acts` are in order of file and place.
    pub fn judge<'a>(&self, acts: &'a [Act]) -> Vec<Raised<'a>> {
        let mut tags: Vec<Tags> = acts.iter().map(|act| act.tags).collect();
        let mut raised = Vec::new();
        for stage in &self.stages {
            let known = tags.clone();
            for (index, act) in acts.iter().enumerate() {
                let neighbours =
                    index.saturating_sub(MOST_NEIGHBOURS)..acts.len().min(index + MOST_NEIGHBOURS);
                let is_beside = |other: &usize| {
                    let other = &acts[*other];
                    other.file == act.file
                        && other.confidence > Confidence::Low
                        && other.span.start <= act.span.end + BESIDE
                        && act.span.start <= other.span.end + BESIDE
                };
                for test in stage.iter().filter(|test| test.clause.act.hold(act, known[index])) {
                    let has_partner = test.clause.beside.as_ref().is_none_or(|terms| {
                        let mut others = neighbours.clone().filter(|other| *other != index).filter(is_beside);
                        others.any(|other| terms.hold(&acts[other], known[other]))
                    });
                    if has_partner && !tags[index].has(test.name) {
                        tags[index] |= test.name;
                        raised.extend(test.rule.map(|rule| Raised { rule, act }));
                    }
                }
            }
        }
        raised
    }
}
