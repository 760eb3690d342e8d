//! Stage two: from where a trigger ends, match the rest of its pattern forwards and backwards.
//! Both searches are anchored, so a false trigger costs a few bytes.

use std::ops::Range;
use std::sync::OnceLock;

use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::syntax;
use regex_automata::{Anchored, Input, MatchKind};

use super::template::Pattern;

/// How far a match may reach on each side of its trigger.
const REACH: usize = 2048;
/// What comes before a trigger in no more regex than this is only a word boundary or the like.
const LONGEST_BOUNDARY: usize = 20;

pub struct Confirmer {
    pub pattern: Pattern,
    forwards: OnceLock<DFA>,
    backwards: OnceLock<DFA>,
}

/// One worker's states for one confirmer.
#[derive(Default)]
pub struct Caches {
    forwards: Option<Box<Cache>>,
    backwards: Option<Box<Cache>>,
}

fn build(regex: &str, reverse: bool, kind: MatchKind) -> DFA {
    DFA::builder()
        .configure(DFA::config().match_kind(kind).cache_capacity(2 << 20).skip_cache_capacity_check(true))
        .syntax(syntax::Config::new().unicode(false).utf8(false).case_insensitive(true))
        .thompson(thompson::Config::new().utf8(false).reverse(reverse).which_captures(WhichCaptures::None))
        .build(regex)
        .unwrap_or_else(|error| panic!("the tests compile every built-in pattern: {regex}: {error:?}"))
}

impl Confirmer {
    pub fn new(pattern: Pattern) -> Self {
        Self { pattern, forwards: OnceLock::new(), backwards: OnceLock::new() }
    }

    pub fn confirm(&self, text: &[u8], trigger_end: usize, caches: &mut Caches) -> Option<Range<usize>> {
        // The side that asks for more comes first: it is the likelier to fail at once.
        if self.pattern.before.len() > LONGEST_BOUNDARY {
            let start = self.start(text, trigger_end, caches)?;
            return Some(start..self.end(text, trigger_end, caches)?);
        }
        let end = self.end(text, trigger_end, caches)?;
        Some(self.start(text, trigger_end, caches)?..end)
    }

    fn start(&self, text: &[u8], trigger_end: usize, caches: &mut Caches) -> Option<usize> {
        let Pattern { before, trigger, .. } = &self.pattern;
        let dfa =
            self.backwards.get_or_init(|| build(&format!("(?:{before})(?:{trigger})"), true, MatchKind::All));
        let cache = caches.backwards.get_or_insert_with(|| Box::new(dfa.create_cache()));
        let input =
            Input::new(text).range(trigger_end.saturating_sub(REACH)..trigger_end).anchored(Anchored::Yes);
        Some(dfa.try_search_rev(cache, &input).ok()??.offset())
    }

    fn end(&self, text: &[u8], trigger_end: usize, caches: &mut Caches) -> Option<usize> {
        if self.pattern.after.is_empty() {
            return Some(trigger_end);
        }
        let dfa = self.forwards.get_or_init(|| build(&self.pattern.after, false, MatchKind::LeftmostFirst));
        let cache = caches.forwards.get_or_insert_with(|| Box::new(dfa.create_cache()));
        let input =
            Input::new(text).range(trigger_end..text.len().min(trigger_end + REACH)).anchored(Anchored::Yes);
        Some(dfa.try_search_fwd(cache, &input).ok()??.offset())
    }
}

/// Finds what the prefilter should, with the `regex` engine alone.
#[cfg(any(test, feature = "internals"))]
pub struct TriggerFinder(DFA);

#[cfg(any(test, feature = "internals"))]
impl TriggerFinder {
    pub fn new(trigger: &str) -> Self {
        Self(build(trigger, false, MatchKind::All))
    }

    pub fn ends(&self, text: &[u8]) -> Vec<usize> {
        let mut cache = self.0.create_cache();
        let mut state = regex_automata::hybrid::dfa::OverlappingState::start();
        let next = || {
            self.0.try_search_overlapping_fwd(&mut cache, &Input::new(text), &mut state).ok()?;
            Some(state.get_match()?.offset())
        };
        std::iter::from_fn(next).collect()
    }
}
