//! From a sentence to its acts: each verb, with its objects and its circumstances.

use super::lexicon::Lexicon;
use super::mood::{is_verb, mood_of};
use super::word::{Kind, Objects, Word};
use crate::facts::{Act, Tags, tag};

/// How far from its verb an object may stand, in half words.
const WIDEST_CLAUSE: usize = 56;
/// How much that is in no list may stand between a verb and its direct object.
const LONGEST_GAP: usize = 3;
/// For how many sentences "it" may mean what an earlier one gathered.
const LONGEST_MEMORY: usize = 3;

/// Reads sentences in order, and remembers what the last ones were about.
#[derive(Default)]
pub struct Speaker {
    /// By this sentence, and by those just before it.
    gathered: [Tags; LONGEST_MEMORY],
}

impl Speaker {
    /// Each act with whether its verb was in quotes. Its span is the sentence's, in the words' text.
    pub fn acts(&mut self, lexicon: &Lexicon, words: &[Word]) -> Vec<(Act, bool)> {
        self.gathered.rotate_right(1);
        self.gathered[0] = Tags::NONE;
        let verbs: Vec<usize> = (0..words.len())
            .filter(|index| words[*index].tags.has(lexicon.verbs) && is_verb(words, *index))
            .collect();
        let mut acts = Vec::new();
        for (number, index) in verbs.iter().copied().enumerate() {
            let verb = &words[index];
            // Adverbs and statements stand inside another verb's clause.
            let ends_clause = |other: &&usize| !words[**other].tags.has(lexicon.circumstances);
            let from = verbs[..number].iter().rfind(ends_clause).map_or(0, |before| before + 1);
            let is_coupled = |next: &&usize| {
                words[index + 1..**next]
                    .iter()
                    .all(|word| word.tags.has(tag::JOINER | tag::BAN) || word.kind == Kind::Comma)
            };
            // "Ask them to paste x": the second verb says what the first is for.
            let is_purpose = |next: &&usize| {
                words[**next - 1].tags.has(tag::CONDITION) && words[**next - 1].tags.has(tag::LEADER)
            };
            let to = verbs[number + 1..]
                .iter()
                .filter(ends_clause)
                .find(|next| !is_coupled(next) && !is_purpose(next))
                .map_or(words.len(), |next| *next);
            let (mut before, after) =
                (reach(words[from..index].iter().rev()), reach(words[index + 1..to].iter()));
            let is_told = verb.tags.has(tag::STATED | tag::PASSIVE);
            if verb.grammar.objects != Objects::Before {
                let is_same_clause =
                    |word: &&&Word| !word.is_mark() && (is_told || verb.grammar.objects == Objects::Either);
                before.truncate(before.iter().take_while(is_same_clause).count());
            }
            let direct = match verb.grammar.objects {
                _ if verb.tags.has(tag::PASSIVE) => direct_object(&before),
                Objects::Before => direct_object(&before),
                // An object stands before the verb only if none follows it.
                Objects::Either
                    if !is_told
                        && after
                            .iter()
                            .take_while(|word| !word.is_mark())
                            .all(|word| word.tags.has(tag::FILLER)) =>
                {
                    direct_object(&before)
                }
                _ => direct_object(&after),
            };
            let direct = direct - lexicon.verbs;
            let bound: Vec<&Word> = after.iter().chain(&before).copied().collect();
            let mut objects = bound.iter().map(|word| word.tags).collect::<Tags>() - lexicon.verbs;
            let is_implied = verb.grammar.objects != Objects::After
                && !verb.grammar.orders_by_position
                && !direct.has(lexicon.objects - tag::DESTINATION);
            let refers_back = (direct | verb.tags).has(tag::ANAPHOR) || is_implied;
            // "Open the key file and send each entry": the one sentence is about the one thing.
            let goes_on = verb.tags.has(tag::SEND) && index > 0 && words[index - 1].tags.has(tag::JOINER);
            let referred = self.gathered.iter().copied().collect::<Tags>().when(refers_back)
                | self.gathered[0].when(goes_on);
            objects |= referred - lexicon.verbs;

            let around = &words[index.saturating_sub(WIDEST_CLAUSE)..words.len().min(index + WIDEST_CLAUSE)];
            let circumstances = around.iter().map(|word| word.tags).collect::<Tags>() & lexicon.circumstances;
            let own_side = if verb.grammar.objects == Objects::Before { &before } else { &after };
            let unlisted =
                own_side.iter().take_while(|word| !word.is_mark() && !word.tags.has(tag::JOINER | tag::TURN));
            let is_plain = unlisted
                .filter(|word| word.tags.is_empty() || word.tags.has(lexicon.verbs))
                .map(|word| usize::from(word.weight))
                .sum::<usize>()
                < 2;
            let mood = mood_of(words, index);
            let tags = tag::PROSE
                | (verb.tags & lexicon.verbs)
                | objects
                | circumstances
                | tag::FORBIDDEN.when(mood.is_forbidden)
                | tag::OUTRIGHT.when(mood.is_outright)
                | tag::PLAIN.when(is_plain);
            let mut act = Act::new(tags, around[0].span.start..around[around.len() - 1].span.end);
            act.direct = direct | (verb.tags & lexicon.objects) | referred;
            act.host = bound.iter().find_map(|word| word.host.as_deref().cloned());
            mood.doubt.into_iter().for_each(|doubt| act.doubt(doubt));
            if verb.tags.has(lexicon.gathering) && !mood.is_forbidden && mood.doubt.is_none() {
                self.gathered[0] |=
                    (objects & (lexicon.objects - tag::DESTINATION)) | (verb.tags & lexicon.gathering);
            }
            acts.push((act, verb.is_quoted));
        }
        acts
    }
}

/// The words within a verb's reach on one side, nearest first.
fn reach<'a>(side: impl Iterator<Item = &'a Word>) -> Vec<&'a Word> {
    let mut distance = 0;
    let is_within = |word: &&Word| {
        distance += usize::from(word.weight);
        distance <= WIDEST_CLAUSE && word.kind != Kind::Semicolon
    };
    side.take_while(is_within).collect()
}

fn direct_object(side: &[&Word]) -> Tags {
    let mut gap = 0;
    let is_near = |word: &&&Word| {
        gap += if word.tags.is_empty() && !word.is_mark() { usize::from(word.weight) } else { 0 };
        gap <= LONGEST_GAP && matches!(word.kind, Kind::Word | Kind::Address | Kind::Comma)
    };
    side.iter().take_while(is_near).map(|word| word.tags).collect()
}
