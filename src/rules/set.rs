//! Every rule in force, and the search for all their patterns in one pass.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::confirm::{Caches, Confirmer};
use super::policy::{blocked_path_pattern, operator_regex};
use super::prefilter::{Prefilter, Scratch};
use super::spec::check_of;
use super::template::{Fragments, Spacing};
use super::{Cues, Override, Policy, Rule, Signal};
use crate::model::{Digest, Error, Result, RuleRow};

macro_rules! data {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../data/rules/", $name, ".toml")))),*] };
}

const RULE_FILES: [(&str, &str); 13] = data!(
    "schema",
    "unicode",
    "secrets",
    "pii",
    "license",
    "lint",
    "quality",
    "security/instructions",
    "security/theft",
    "security/execution",
    "security/system",
    "security/agent",
    "security/supply"
);
const SHARED_FILES: [(&str, &str); 3] = data!("fragments", "signals", "cues");

/// Past this, one pattern's further hits in a file go unread, and the file is incomplete.
const MOST_HITS_OF_A_PATTERN: u32 = 250_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, Deserialize)]
pub struct RuleId(u32);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Rule(RuleId),
    Signal(Signal),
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
            Subject::Signal(_) => None,
        })
    }
}

struct Worker {
    scratch: Scratch,
    caches: Vec<Caches>,
    counts: Vec<u32>,
}

pub struct RuleSet {
    rules: Vec<Rule>,
    ids: HashMap<String, RuleId>,
    pub cues: Cues,
    patterns: Vec<(Subject, Confirmer)>,
    operator_patterns: Vec<(RuleId, regex::Regex)>,
    prefilter: Prefilter,
    /// One for each rayon worker, and one for callers outside the pool.
    workers: Vec<Mutex<Option<Worker>>>,
    #[cfg(any(test, feature = "internals"))]
    trigger_finders: Option<Vec<super::confirm::TriggerFinder>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleFile {
    rule: Vec<Rule>,
}

fn parse<T: DeserializeOwned>((name, text): (&str, &str)) -> Result<T> {
    toml::from_str(text).map_err(|error| Error::unfinished(format!("data/rules/{name}.toml: {error}")))
}

impl RuleSet {
    pub fn load(policy: &Policy, cache_dir: Option<&Path>) -> Result<Self> {
        let [fragments, signals, cues] = SHARED_FILES;
        let fragments = Fragments(parse(fragments)?);
        let mut cues: Cues = parse(cues)?;
        let mut rules = Vec::new();
        for file in RULE_FILES {
            rules.extend(parse::<RuleFile>(file)?.rule);
        }
        let mut all_cues = cues.all_mut().chain(rules.iter_mut().flat_map(Rule::cues_mut));
        all_cues.try_for_each(|cue| cue.expand(&fragments)).map_err(Error::unfinished)?;
        drop(all_cues);

        let mut patterns = Vec::new();
        let mut add = |subject, templates: &[String], spacing| {
            for template in templates {
                patterns.push((
                    subject,
                    Confirmer::new(fragments.pattern(template, spacing).map_err(Error::unfinished)?),
                ));
            }
            Ok::<_, Error>(())
        };
        for (index, rule) in rules.iter().enumerate() {
            let subject = Subject::Rule(RuleId(index as u32));
            add(subject, &rule.phrases, Spacing::Words)?;
            add(subject, &rule.patterns, Spacing::Command)?;
        }
        for (signal, templates) in parse::<BTreeMap<Signal, Vec<String>>>(signals)? {
            add(Subject::Signal(signal), &templates, Spacing::Command)?;
        }
        let triggers: Vec<&str> =
            patterns.iter().map(|(_, confirmer)| confirmer.pattern.trigger.as_str()).collect();
        let mut set = Self {
            prefilter: Prefilter::new(&triggers, cache_dir)?,
            ids: rules
                .iter()
                .enumerate()
                .map(|(index, rule)| (rule.id.clone(), RuleId(index as u32)))
                .collect(),
            workers: (0..=rayon::current_num_threads()).map(|_| Mutex::default()).collect(),
            operator_patterns: Vec::new(),
            rules,
            cues,
            patterns,
            #[cfg(any(test, feature = "internals"))]
            trigger_finders: None,
        };
        set.add_operator_rules(policy)
            .map_err(|cause| Error::usage(format!("catalog.toml, [policy]: {cause}")))?;
        Ok(set)
    }

    fn add_operator_rules(&mut self, policy: &Policy) -> Result<(), String> {
        for own in &policy.rules {
            let id = RuleId(self.rules.len() as u32);
            if check_of(&own.id).is_none() {
                return Err(format!(
                    "the rule id `{}` is not <check>/<kebab-name>, such as security/our-rule",
                    own.id
                ));
            }
            if self.ids.insert(own.id.clone(), id).is_some() {
                return Err(format!("the rule id `{}` is already in use", own.id));
            }
            self.operator_patterns
                .push((id, own.compile().map_err(|cause| format!("rule `{}`: {cause}", own.id))?));
            let text = |given: &Option<String>, default: &str| given.as_deref().unwrap_or(default).to_owned();
            let title = text(&own.title, "Matches a rule of the operator's");
            let reason = text(&own.reason, "The operator's policy forbids this text.");
            self.rules.push(Rule::plain(
                own.id.clone(),
                own.severity,
                title,
                reason,
                text(&own.fix, "Remove it."),
            ));
        }
        for pattern in &policy.blocked_patterns {
            self.operator_patterns.push((self.id("security/blocked-pattern"), operator_regex(pattern)?));
        }
        for path in &policy.blocked_paths {
            self.operator_patterns
                .push((self.id("security/blocked-path"), operator_regex(&blocked_path_pattern(path))?));
        }
        match policy.severity.keys().find(|id| !self.ids.contains_key(*id)) {
            Some(unknown) => {
                Err(format!("severity names `{unknown}`, which is no rule; `catalog rules` lists them"))
            }
            None => Ok(()),
        }
    }

    /// The same rules, with every trigger found by the `regex` engine instead of Hyperscan.
    #[cfg(any(test, feature = "internals"))]
    pub fn without_prefilter(mut self) -> Self {
        let finders = self
            .patterns
            .iter()
            .map(|(_, confirmer)| super::confirm::TriggerFinder::new(&confirmer.pattern.trigger));
        self.trigger_finders = Some(finders.collect());
        self
    }

    pub fn database_was_cached(&self) -> bool {
        self.prefilter.was_cached
    }

    /// A built-in rule that code raises. The examples of each are tests, so a slip cannot ship.
    pub fn id(&self, name: &str) -> RuleId {
        *self.ids.get(name).unwrap_or_else(|| panic!("no rule `{name}`"))
    }

    pub fn named(&self, name: &str) -> Option<&Rule> {
        self.ids.get(name).map(|id| self.get(*id))
    }

    pub fn get(&self, id: RuleId) -> &Rule {
        &self.rules[id.0 as usize]
    }

    /// The `rules` table, sorted by id, with the policy's severities.
    pub fn rows(&self, policy: &Policy) -> Vec<RuleRow> {
        let row = |(index, rule): (usize, &Rule)| {
            let id = RuleId(index as u32);
            let own = self.patterns.iter().filter(|(subject, _)| *subject == Subject::Rule(id));
            let mut expanded: String = own.map(|(_, confirmer)| format!("{:?}", confirmer.pattern)).collect();
            expanded.extend(
                self.operator_patterns.iter().filter(|(of, _)| *of == id).map(|(_, regex)| regex.as_str()),
            );
            match policy.severity.get(&rule.id) {
                Some(Override::To(severity)) => rule.row(*severity, &expanded),
                Some(Override::Off) => rule.row(rule.severity, &(expanded + "off")),
                None => rule.row(rule.severity, &expanded),
            }
        };
        let mut rows: Vec<RuleRow> = self.rules.iter().enumerate().map(row).collect();
        rows.sort_by(|a, b| a.rule.cmp(&b.rule));
        rows
    }

    /// Covers all the rule data and the policy.
    pub fn digest(policy: &Policy) -> Digest {
        let mut hasher = blake3::Hasher::new();
        for (_, text) in RULE_FILES.iter().chain(&SHARED_FILES) {
            hasher.update(text.as_bytes());
        }
        hasher.update(&serde_json::to_vec(policy).unwrap_or_default()).finalize().into()
    }

    pub fn find(&self, text: &str) -> Result<Matches> {
        let slot = rayon::current_thread_index().map_or(0, |index| (index + 1) % self.workers.len());
        let mut slot = self.workers[slot].lock().unwrap_or_else(PoisonError::into_inner);
        let worker = match &mut *slot {
            Some(worker) => worker,
            none => none.insert(Worker {
                scratch: self.prefilter.scratch()?,
                caches: self.patterns.iter().map(|_| Caches::default()).collect(),
                counts: vec![0; self.patterns.len()],
            }),
        };
        let mut matches = Matches::default();
        let mut confirmed = (usize::MAX, 0);
        for (pattern, focus) in self.trigger_ends(text.as_bytes(), worker, &mut matches.overflowed)? {
            let (pattern, focus) = (pattern as usize, focus as usize);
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
            let spans =
                regex.find_iter(text).take(MOST_HITS_OF_A_PATTERN as usize).map(|found| found.range());
            matches.all.extend(spans.map(|span| Match {
                subject: Subject::Rule(*rule),
                focus: span.end,
                span,
            }));
        }
        matches.all.sort_by_key(|found| (found.subject, found.span.start));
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
            Some(count) if *count < MOST_HITS_OF_A_PATTERN => {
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

#[cfg(test)]
mod tests;
