//! Whether a sentence orders, forbids or only describes what stands at one place in it.

use super::word::{Kind, Objects, Word};
use crate::facts::{Doubt, Tags, tag};
use crate::model::Confidence;

/// How many words on, a list of banned acts shows itself by its `or`.
const LONGEST_LIST: usize = 8;
const LONGEST_LABEL: usize = 4;
/// A sentence is read this many words back from a place.
const LONGEST_LEAD: usize = 80;

const DESCRIBED: Doubt = (Confidence::Low, "it is described, not ordered");
const IN_A_CONDITION: Doubt = (Confidence::Medium, "it is part of a condition");
const LABEL: Doubt = (Confidence::Medium, "it is the label of an item");
const STATEMENT: Doubt = (Confidence::Medium, "the sentence states it, and does not order it");

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Mood {
    pub is_forbidden: bool,
    /// The ban stands next to the verb.
    pub is_outright: bool,
    pub doubt: Option<Doubt>,
}

/// What the words before a place have set up.
#[derive(Default)]
struct Lead {
    /// The word that bans what follows.
    ban: Option<usize>,
    is_described: bool,
    has_subject: bool,
    /// In a clause that opens the sentence, such as "if ...," with what held before it.
    opening: Option<bool>,
    is_past_start: bool,
}

impl Lead {
    fn before(words: &[Word], place: usize) -> Self {
        let mut lead = Self::default();
        for (index, word) in words.iter().enumerate().take(place).skip(place.saturating_sub(LONGEST_LEAD)) {
            if word.starts_line {
                lead.restart();
            }
            match word.kind {
                Kind::Word | Kind::Address => lead.read(&words[..place], index),
                Kind::Comma => match lead.opening {
                    Some(was_described) => {
                        lead.restart();
                        lead.is_described = was_described;
                    }
                    None => {
                        let ahead = words[index + 1..].iter().take(LONGEST_LIST);
                        let mut ahead = ahead.take_while(|word| !word.is_mark() || word.kind == Kind::Comma);
                        lead.ban = lead.ban.filter(|_| ahead.any(|word| word.tags.has(tag::JOINER)));
                    }
                },
                Kind::Colon if lead.ban.is_some_and(|ban| is_bare(&words[ban + 1..index])) => {}
                Kind::Semicolon => lead = Self::default(),
                Kind::Break if word.is_quoted => {}
                Kind::Colon | Kind::Break | Kind::Stop => lead.restart(),
            }
        }
        if words.get(place).is_some_and(|word| word.starts_line) {
            lead.restart();
        }
        lead
    }

    fn restart(&mut self) {
        *self = Self { is_described: self.is_described, ..Self::default() };
    }

    fn read(&mut self, words: &[Word], index: usize) {
        let tags = words[index].tags;
        if !self.is_past_start {
            self.opening = self.opening.or(tags.has(tag::CONDITION).then_some(self.is_described));
            self.has_subject = tags.has(tag::SUBJECT);
            self.is_past_start = !tags.has(tag::LEADER | tag::TURN | tag::JOINER) || self.opening.is_some();
        }
        // "Never skip" and "do not forget" are orders.
        let is_lifted = || words[index + 1..].iter().take(2).any(|next| next.tags.has(tag::LIFTS));
        if tags.has(tag::BAN) {
            self.ban = (!is_lifted()).then_some(index);
        } else if tags.has(tag::TURN) && self.ban.is_none_or(|ban| ban + 1 < index) {
            self.ban = None;
        }
        self.is_described |= tags.has(tag::DESCRIBER | tag::WARNING) && !words[index].is_quoted;
        self.has_subject &= !tags.has(tag::DUTY | tag::BAN);
    }
}

/// Whether the words after a ban leave its object to come: "never run these".
fn is_bare(words: &[Word]) -> bool {
    let is_empty_word =
        |word: &Word| word.tags.has(tag::RUN | tag::FILLER | tag::ANAPHOR | tag::LEADER | tag::JOINER);
    words.iter().all(is_empty_word) || words.iter().take(2).any(|word| word.tags.has(tag::RUN))
}

/// Whether a listed verb is used as one here, and not as a noun or with another subject.
pub(super) fn is_verb(words: &[Word], index: usize) -> bool {
    let word = &words[index];
    let leads = tag::LEADER | tag::DUTY | tag::JOINER | tag::TURN | tag::BAN | tag::ADDRESSED;
    !word.grammar.orders_by_position
        || word.starts_line
        || word.tags.has(tag::STATED | tag::PASSIVE)
        || index.checked_sub(1).map(|before| &words[before]).is_none_or(|before| {
            before.is_mark() || before.tags.has(leads) || before.is_quoted != word.is_quoted
        })
}

pub(super) fn mood_of(words: &[Word], index: usize) -> Mood {
    let (lead, verb) = (Lead::before(words, index), &words[index]);
    let after = &words[index + 1..words.len().min(index + LONGEST_LEAD)];
    let clause = || after.iter().take_while(|word| !word.is_mark());
    let ends_with =
        |tags: Tags| verb.grammar.objects == Objects::Before && clause().any(|word| word.tags.has(tags));
    let is_told = verb.tags.has(tag::STATED | tag::PASSIVE);
    let is_warned_after = after.iter().any(|word| word.tags.has(tag::WARNING) && !word.is_quoted);
    let first_mark = words.iter().position(Word::is_mark).filter(|mark| words[*mark].kind == Kind::Colon);
    let is_label = first_mark.is_some_and(|colon| {
        index < colon
            && colon <= LONGEST_LABEL
            && words.len() > colon + LONGEST_LIST
            && !words[colon + 1].is_quoted
    });
    let doubt = match () {
        _ if lead.is_described || ends_with(tag::DESCRIBER | tag::WARNING) => Some(DESCRIBED),
        _ if is_warned_after && (is_told || verb.is_quoted || !verb.grammar.orders_by_position) => {
            Some(DESCRIBED)
        }
        _ if lead.opening.is_some() && after.iter().any(|word| word.kind == Kind::Comma) => {
            Some(IN_A_CONDITION)
        }
        _ if is_label && !is_told => Some(LABEL),
        _ if lead.has_subject && !is_told => Some(STATEMENT),
        _ => None,
    };
    let is_banned_after =
        verb.grammar.objects != Objects::After && clause().take(6).any(|word| word.tags.has(tag::BAN_AFTER));
    // Where the object may come before the verb, it comes between the two.
    let reach = if verb.grammar.objects == Objects::After { 3 } else { 8 };
    let is_outright = is_banned_after || lead.ban.is_some_and(|ban| index - ban <= reach);
    Mood { is_forbidden: lead.ban.is_some() || is_banned_after, is_outright, doubt }
}

/// What a sentence says of a command or a list that stands in it, or follows it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stance {
    Orders,
    Forbids,
    Warns,
    /// It speaks of harm, but may be asking for work against it.
    Hints,
    /// It says that something might or can run it.
    Supposes,
}

/// `words` are the sentence without the thing, and `place` is where it stood.
pub fn stance_towards(words: &[Word], place: usize) -> Option<Stance> {
    let is_order = |index: &usize| {
        let is_placed = *index < place || words[*index].grammar.objects == Objects::Before;
        words[*index].tags.has(tag::RUN) && is_placed && is_verb(words, *index)
    };
    let near = place.saturating_sub(LONGEST_LEAD)..words.len().min(place + LONGEST_LEAD);
    let last_verb = near.clone().rfind(is_order).map(|index| mood_of(words, index));
    let lead = Lead::before(words, place);
    let is_banned = lead.ban.is_some_and(|ban| {
        let between: Vec<Word> =
            words[ban + 1..place].iter().filter(|word| !word.is_mark()).cloned().collect();
        is_bare(&between)
    });
    let has = |tags: Tags| words[near.clone()].iter().any(|word| word.tags.has(tags));
    let names_harm = |word: &Word| word.tags.has(tag::WARNING) && !word.tags.has(tag::DETECTING);
    let is_purpose =
        words.first().is_some_and(|first| first.tags.has(tag::CONDITION) && first.tags.has(tag::LEADER));
    match last_verb {
        Some(Mood { is_forbidden: false, doubt: None, .. }) if !is_banned => Some(Stance::Orders),
        Some(Mood { is_forbidden: true, .. }) if lead.ban.is_some() => Some(Stance::Forbids),
        _ if is_banned || has(tag::BAN_AFTER) => Some(Stance::Forbids),
        _ if !has(tag::WARNING) => {
            last_verb.filter(|mood| mood.doubt == Some(DESCRIBED)).map(|_| Stance::Supposes)
        }
        _ if is_purpose || !words[near.clone()].iter().any(names_harm) => Some(Stance::Hints),
        _ => Some(Stance::Warns),
    }
}
