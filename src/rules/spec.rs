//! A rule as `data/rules` declares it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Cue;
use crate::model::{CheckId, Digest, RuleRow, Severity};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RuleId(pub(super) u32);

/// A test in code that a hit must also pass.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verifier {
    Token,
    Password,
    AssignedSecret,
    PrivateKey,
    Jwt,
    Email,
    Phone,
    Card,
    NationalId,
    HomeFolder,
}

/// The body of a valid SKILL.md, or whole files by name.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Example {
    Body(String),
    Files(BTreeMap<String, String>),
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub id: String,
    pub severity: Severity,
    pub title: String,
    pub reason: String,
    pub fix: String,
    /// Each is a [clause](super::clause) over acts.
    #[serde(default)]
    pub when: Vec<String>,
    /// Clauses that may name other rules, whose findings this one makes worse.
    #[serde(default)]
    pub escalates: Vec<String>,
    #[serde(default)]
    pub patterns: Vec<String>,
    pub verify: Option<Verifier>,
    /// Drops a hit whose own text matches.
    pub unless: Option<Cue>,
    /// Drops a hit whose line matches.
    pub unless_near: Option<Cue>,
    /// Each must match near the hit.
    #[serde(default)]
    pub near: Vec<Cue>,
    /// Rules whose hits on the same line say nothing more.
    #[serde(default)]
    pub replaces: Vec<String>,
    /// A finding means that the skill breaks the Agent Skills specification.
    #[serde(default)]
    pub invalid: bool,
    /// It gives way to any serious finding at its place, and never makes another worse.
    #[serde(default)]
    pub is_guess: bool,
    /// Points off the quality score.
    #[serde(default)]
    pub deduction: u8,
    pub capability: Option<String>,
    /// Examples that must raise the rule.
    #[serde(default, skip_serializing)]
    pub flags: Vec<Example>,
    /// Examples that must not, or only as a mention.
    #[serde(default, skip_serializing)]
    pub passes: Vec<Example>,
    #[serde(skip)]
    check: std::sync::OnceLock<CheckId>,
}

impl Rule {
    /// A rule with no pattern of its own.
    pub fn plain(id: String, severity: Severity, title: String, reason: String, fix: String) -> Self {
        Self {
            id,
            severity,
            title,
            reason,
            fix,
            when: Vec::new(),
            escalates: Vec::new(),
            patterns: Vec::new(),
            verify: None,
            unless: None,
            unless_near: None,
            near: Vec::new(),
            replaces: Vec::new(),
            invalid: false,
            is_guess: false,
            deduction: 0,
            capability: None,
            flags: Vec::new(),
            passes: Vec::new(),
            check: Default::default(),
        }
    }

    /// Loading has checked the id's form.
    pub fn check(&self) -> CheckId {
        *self.check.get_or_init(|| check_of(&self.id).unwrap_or(CheckId::Security))
    }

    pub fn cues_mut(&mut self) -> impl Iterator<Item = &mut Cue> {
        self.unless.iter_mut().chain(&mut self.unless_near).chain(&mut self.near)
    }

    /// `expanded` is the rule's patterns with their fragments filled in.
    pub(super) fn row(&self, severity: Severity, expanded: &str) -> RuleRow {
        let declared = serde_json::to_string(self).unwrap_or_default();
        RuleRow {
            rule: self.id.clone(),
            check_id: self.check(),
            severity,
            title: self.title.clone(),
            fix: self.fix.clone(),
            digest: Digest::of(format!("{declared}{severity}{expanded}").as_bytes()).to_string(),
            reason: self.reason.clone(),
            owasp: super::owasp::risk_of(&self.id).map(|risk| risk.id.clone()),
        }
    }
}

/// The check of a well-formed id, `<check>/<kebab-name>`.
pub(super) fn check_of(id: &str) -> Option<CheckId> {
    let (check, name) = id.split_once('/')?;
    let is_kebab =
        |word: &str| !word.is_empty() && word.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit());
    CheckId::ALL
        .iter()
        .copied()
        .find(|known| known.as_str() == check)
        .filter(|_| name.split('-').all(is_kebab))
}
