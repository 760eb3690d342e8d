//! What one kind of command or call does, as `data/rules/flow` declares it.

use serde::Deserialize;

use super::paths::{glob, marked};
use crate::facts::{Cue, Language, Tags, Vocabulary};

/// Some of an invocation's arguments.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Pick {
    At(usize),
    All,
    Last,
    AllButLast,
    AllButFirst,
    /// A flag's value, or a named argument.
    Named(String),
    Receiver,
    Input,
}

#[derive(Debug, Default, Deserialize)]
#[serde(from = "String")]
pub(super) struct Picks(pub Vec<Pick>);

impl From<String> for Picks {
    fn from(names: String) -> Self {
        let pick = |name: &str| match name {
            "*" => Pick::All,
            "last" => Pick::Last,
            "..last" => Pick::AllButLast,
            "1.." => Pick::AllButFirst,
            "self" => Pick::Receiver,
            "<" => Pick::Input,
            _ => name.parse::<u8>().map_or_else(|_| Pick::Named(name.to_owned()), |at| Pick::At(at.into())),
        };
        Self(names.split_whitespace().map(pick).collect())
    }
}

/// `data/rules/flow/README.md` says what each field means.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Operation {
    pub commands: Vec<String>,
    pub calls: Vec<String>,
    pub values: Vec<String>,
    pub cue: Option<Cue>,
    pub signs: Vec<String>,

    is: String,
    gives: String,
    manner: String,
    #[serde(skip)]
    pub manner_tags: Tags,
    #[serde(skip)]
    pub act_tags: Tags,
    #[serde(skip)]
    pub taints: Tags,

    pub passes: Picks,
    pub keeps: Picks,
    pub joins: Option<String>,
    pub text: Option<String>,
    pub reverses: bool,
    pub picks: Picks,
    pub from_environment: bool,
    pub absorbs: bool,
    pub assigns: Picks,
    pub prints: bool,

    pub reads: Picks,
    pub lists: Picks,
    pub named: Picks,
    pub writes: Picks,
    pub saves_by_name: bool,
    pub unpacks: bool,
    pub only_to_connections: bool,
    pub deletes: Picks,

    pub to: Picks,
    pub sends: Picks,
    pub login: Picks,
    pub keeps_address: bool,

    pub runs: Picks,
    language: String,
    pub interprets: bool,
    pub starts: Picks,
    pub launches: Picks,
    pub plants: Picks,
    pub wraps: Option<usize>,
    /// Flags that take a value and matter for nothing else.
    pub skips: Picks,
}

impl Operation {
    pub fn define_tags(&mut self, vocabulary: &mut Vocabulary) -> Result<(), String> {
        (self.act_tags, self.taints) = (vocabulary.define(&self.is)?, vocabulary.define(&self.gives)?);
        self.manner_tags = vocabulary.define(&self.manner)?;
        Ok(())
    }

    pub fn language(&self) -> Option<Language> {
        (!self.language.is_empty()).then(|| Language::named(&self.language))
    }

    pub fn takes_value(&self, flag: &str) -> bool {
        let all = [
            &self.passes,
            &self.reads,
            &self.lists,
            &self.named,
            &self.writes,
            &self.deletes,
            &self.to,
            &self.sends,
            &self.login,
            &self.runs,
            &self.starts,
            &self.launches,
            &self.plants,
            &self.skips,
            &self.assigns,
            &self.keeps,
        ];
        all.iter()
            .flat_map(|picks| &picks.0)
            .any(|pick| matches!(pick, Pick::Named(name) if is_name(name, flag)))
    }
}

/// One-letter flags differ by case. Longer names do not.
pub(super) fn is_name(name: &str, given: &str) -> bool {
    if name.len() <= 2 { name == given } else { name.eq_ignore_ascii_case(given) }
}

/// A program or a function, and what its arguments must and must not hold.
#[derive(Debug)]
pub(super) struct Form {
    pub names: Vec<String>,
    /// Whether it is wanted, and globs of which some argument must match one.
    terms: Vec<(bool, Vec<String>)>,
    pub operation: usize,
}

impl Form {
    /// With the words by which the prefilter finds it: those marked, or else its names.
    pub fn parse(form: &str, operation: usize) -> (Self, Vec<String>) {
        let (sign, form) = marked(form);
        let alternatives =
            |term: &str| term.split('|').map(|glob| glob.replace('␣', " ")).collect::<Vec<_>>();
        let mut words = form.split_whitespace();
        let names: Vec<String> = alternatives(&words.next().unwrap_or_default().to_lowercase());
        let terms = words.map(|term| (!term.starts_with('!'), alternatives(term.trim_start_matches('!'))));
        let signs = sign.map_or_else(|| names.clone(), alternatives);
        (Self { names, terms: terms.collect(), operation }, signs)
    }

    /// A glob with a capital in it minds case. Any other does not.
    pub fn accepts(&self, arguments: &dyn Fn() -> Vec<String>) -> bool {
        if self.terms.is_empty() {
            return true;
        }
        let arguments = arguments();
        let lowered: Vec<String> = arguments.iter().map(|argument| argument.to_lowercase()).collect();
        let holds = |pattern: &String| {
            let texts = if pattern.contains(char::is_uppercase) { &arguments } else { &lowered };
            texts.iter().any(|text| glob(pattern, text))
        };
        self.terms.iter().all(|(is_wanted, globs)| globs.iter().any(holds) == *is_wanted)
    }
}
