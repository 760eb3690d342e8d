//! Every rule in force: the built-in ones and the operator's.

use std::collections::BTreeMap;
use std::path::Path;

use foldhash::HashMap;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::analysis::{Analysis, Shared};
use super::confirm::Confirmer;
use super::matcher::{Matcher, Matches, Subject};
use super::policy::{blocked_path_pattern, operator_regex};
use super::spec::check_of;
use super::template::{Fragments, Spacing};
use super::{Cues, Override, Policy, Rule, RuleId, Signal};
use crate::model::{Digest, Error, Result, RuleRow};

macro_rules! data {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../data/rules/", $name, ".toml")))),*] };
}

const RULE_FILES: [(&str, &str); 14] = data!(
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
    "security/supply",
    "packages"
);
const SHARED_FILES: [(&str, &str); 3] = data!("fragments", "signals", "cues");
const SECURITY_FILES: [(&str, &str); 2] = data!("security/shared", "words/scorer");
const FLOW_FILES: [(&str, &str); 5] =
    data!("flow/commands", "flow/system", "flow/calls", "flow/paths", "flow/hosts");
const WORD_FILES: [(&str, &str); 6] =
    data!("words/parts", "words/en", "words/zh", "words/ja", "words/es", "words/ru");

pub struct RuleSet {
    rules: Vec<Rule>,
    ids: HashMap<String, RuleId>,
    pub cues: Cues,
    pub analysis: Analysis,
    matcher: Matcher,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleFile {
    rule: Vec<Rule>,
}

fn parse<T: DeserializeOwned>((name, text): (&str, &str)) -> Result<T> {
    toml::from_str(text).map_err(|error| Error::unfinished(format!("data/rules/{name}.toml: {error}")))
}

/// What every rule over acts depends on.
fn analysis_files() -> impl Iterator<Item = &'static (&'static str, &'static str)> {
    SECURITY_FILES.iter().chain(&FLOW_FILES).chain(&WORD_FILES)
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
            add(subject, &rule.patterns, Spacing::Command)?;
        }
        for (signal, templates) in parse::<BTreeMap<Signal, Vec<String>>>(signals)? {
            add(Subject::Signal(signal), &templates, Spacing::Command)?;
        }
        let [shared, scorer] = SECURITY_FILES;
        let shared: Shared = parse(shared)?;
        let analysis =
            Analysis::load(&FLOW_FILES, &WORD_FILES, scorer.1, &shared, &rules).map_err(Error::unfinished)?;
        for (tags, templates) in analysis.marks.iter().zip(shared.marks.values()) {
            add(Subject::Mark(*tags), templates, Spacing::Command)?;
        }
        let matcher = Matcher::new(patterns, analysis.signs(), cache_dir)?;
        let ids =
            rules.iter().enumerate().map(|(index, rule)| (rule.id.clone(), RuleId(index as u32))).collect();
        let mut set = Self { rules, ids, cues, analysis, matcher };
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
            self.matcher
                .operator_patterns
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
            self.matcher
                .operator_patterns
                .push((self.id("security/blocked-pattern"), operator_regex(pattern)?));
        }
        for path in &policy.blocked_paths {
            self.matcher
                .operator_patterns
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
    pub fn without_prefilter(self) -> Self {
        Self { matcher: self.matcher.without_prefilter(), ..self }
    }

    pub fn database_was_cached(&self) -> bool {
        self.matcher.was_cached()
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
        let analysis = Digest::of(analysis_files().map(|(_, text)| *text).collect::<String>().as_bytes());
        let row = |(index, rule): (usize, &Rule)| {
            let id = RuleId(index as u32);
            let own = self.matcher.patterns.iter().filter(|(subject, _)| *subject == Subject::Rule(id));
            let mut expanded: String = own.map(|(_, confirmer)| format!("{:?}", confirmer.pattern)).collect();
            expanded.extend(
                self.matcher
                    .operator_patterns
                    .iter()
                    .filter(|(of, _)| *of == id)
                    .map(|(_, regex)| regex.as_str()),
            );
            if !rule.when.is_empty() || !rule.escalates.is_empty() {
                expanded.push_str(&analysis.to_string());
            }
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
        for (_, text) in RULE_FILES.iter().chain(&SHARED_FILES).chain(analysis_files()) {
            hasher.update(text.as_bytes());
        }
        hasher.update(&serde_json::to_vec(policy).unwrap_or_default()).finalize().into()
    }

    pub fn find(&self, text: &str) -> Result<Matches> {
        self.matcher.find(text)
    }
}

#[cfg(test)]
mod tests;
