//! The search for every pattern in one pass: triggers first, then what confirms them.

use std::ops::Range;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

#[cfg(any(test, feature = "internals"))]
use super::confirm::TriggerFinder;
use super::confirm::{Caches, Confirmer};
use super::prefilter::{Prefilter, Scratch};
use super::sign::{Sign, Spot};
use super::{RuleId, Signal};
use crate::facts::{Limit, Tags};
use crate::model::Result;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Rule(RuleId),
    Signal(Signal),
    /// An act with these tags.
    Mark(Tags),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Match {
    pub subject: Subject,
    pub span: Range<usize>,
    /// Where the trigger ends: the telling part of the match.
    pub focus: usize,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Matches {
    /// By subject, then by position.
    pub all: Vec<Match>,
    /// In order of place.
    pub signs: Vec<Spot>,
    pub overflowed: bool,
}

impl Matches {
    pub fn of(&self, signal: Signal) -> &[Match] {
        let subject = Subject::Signal(signal);
        let rest = &self.all[self.all.partition_point(|found| found.subject < subject)..];
        &rest[..rest.partition_point(|found| found.subject == subject)]
    }

    pub fn of_rules(&self) -> impl Iterator<Item = (RuleId, &Match)> {
        self.all.iter().map_while(|found| match found.subject {
            Subject::Rule(rule) => Some((rule, found)),
            _ => None,
        })
    }

    pub fn marks(&self) -> impl Iterator<Item = (Tags, &Match)> {
        self.all.iter().rev().map_while(|found| match found.subject {
            Subject::Mark(tags) => Some((tags, found)),
            _ => None,
        })
    }
}

struct Worker {
    scratch: Scratch,
    caches: Vec<Caches>,
    counts: Vec<u32>,
}

pub(super) struct Matcher {
    pub patterns: Vec<(Subject, Confirmer)>,
    /// Numbered after the patterns.
    pub signs: Vec<Sign>,
    pub operator_patterns: Vec<(RuleId, regex::Regex)>,
    prefilter: Prefilter,
    /// One for each rayon worker, and one for callers outside the pool.
    workers: Vec<Mutex<Option<Worker>>>,
    #[cfg(any(test, feature = "internals"))]
    trigger_finders: Option<Vec<TriggerFinder>>,
}

fn triggers<'a>(patterns: &'a [(Subject, Confirmer)], signs: &'a [Sign]) -> impl Iterator<Item = &'a str> {
    let of_patterns = patterns.iter().map(|(_, confirmer)| confirmer.pattern.trigger.as_str());
    of_patterns.chain(signs.iter().map(|sign| sign.regex.as_str()))
}

impl Matcher {
    pub fn new(
        patterns: Vec<(Subject, Confirmer)>,
        signs: Vec<Sign>,
        cache_dir: Option<&Path>,
    ) -> Result<Self> {
        let triggers: Vec<&str> = triggers(&patterns, &signs).collect();
        Ok(Self {
            prefilter: Prefilter::new(&triggers, cache_dir)?,
            patterns,
            signs,
            operator_patterns: Vec::new(),
            workers: (0..=rayon::current_num_threads()).map(|_| Mutex::default()).collect(),
            #[cfg(any(test, feature = "internals"))]
            trigger_finders: None,
        })
    }

    #[cfg(any(test, feature = "internals"))]
    pub fn without_prefilter(self) -> Self {
        let finders = triggers(&self.patterns, &self.signs).map(TriggerFinder::new);
        Self { trigger_finders: Some(finders.collect()), ..self }
    }

    pub fn was_cached(&self) -> bool {
        self.prefilter.was_cached
    }

    pub fn find(&self, text: &str) -> Result<Matches> {
        let slot = rayon::current_thread_index().map_or(0, |index| (index + 1) % self.workers.len());
        let mut slot = self.workers[slot].lock().unwrap_or_else(PoisonError::into_inner);
        let worker = match &mut *slot {
            Some(worker) => worker,
            none => none.insert(Worker {
                scratch: self.prefilter.scratch()?,
                caches: self.patterns.iter().map(|_| Caches::default()).collect(),
                counts: vec![0; self.patterns.len() + self.signs.len()],
            }),
        };
        let mut matches = Matches::default();
        let mut confirmed = (usize::MAX, 0);
        for (pattern, focus) in self.trigger_ends(text.as_bytes(), worker, &mut matches.overflowed)? {
            let (pattern, focus) = (pattern as usize, focus as usize);
            if let Some(sign) = pattern.checked_sub(self.patterns.len()).map(|index| &self.signs[index]) {
                matches.signs.extend(sign.spot(text, focus));
                continue;
            }
            if confirmed.0 == pattern && focus <= confirmed.1 {
                continue;
            }
            let (subject, confirmer) = &self.patterns[pattern];
            if let Some(span) = confirmer.confirm(text.as_bytes(), focus, &mut worker.caches[pattern]) {
                confirmed = (pattern, span.end);
                let span = text.floor_char_boundary(span.start)..text.ceil_char_boundary(span.end);
                matches.all.push(Match { subject: *subject, span, focus: text.ceil_char_boundary(focus) });
            }
        }
        for (rule, regex) in &self.operator_patterns {
            let spans = regex.find_iter(text).take(Limit::PatternHits.most()).map(|found| found.range());
            matches.all.extend(spans.map(|span| Match {
                subject: Subject::Rule(*rule),
                focus: span.end,
                span,
            }));
        }
        matches.all.sort_by_key(|found| (found.subject, found.span.start));
        matches.signs.sort_unstable();
        Ok(matches)
    }

    /// Each pattern's number with each end of its trigger, in order.
    fn trigger_ends(
        &self,
        text: &[u8],
        worker: &mut Worker,
        overflowed: &mut bool,
    ) -> Result<Vec<(u32, u32)>> {
        let mut ends = Vec::with_capacity(64);
        worker.counts.fill(0);
        let on_hit = |pattern: usize, end: usize| match worker.counts.get_mut(pattern) {
            Some(count) if (*count as usize) < Limit::PatternHits.most() => {
                *count += 1;
                ends.push((pattern as u32, end as u32));
            }
            _ => *overflowed = true,
        };
        #[cfg(any(test, feature = "internals"))]
        if let Some(finders) = &self.trigger_finders {
            let mut on_hit = on_hit;
            for (pattern, finder) in finders.iter().enumerate() {
                finder.ends(text).into_iter().for_each(|end| on_hit(pattern, end));
            }
            return Ok(ends);
        }
        self.prefilter.scan(text, &worker.scratch, on_hit)?;
        ends.sort_unstable();
        Ok(ends)
    }
}
