//! What checking one file gives. It is cached, so it says nothing of the file's skill or path.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::facts::Cues;
use crate::model::{Confidence, Ecosystem, Severity, labels};
use crate::package::Use;
use crate::rules::{RuleId, RuleSet};
use crate::text::Redacted;

labels! {
    /// Where a hit stands.
    pub enum Context {
        FrontMatter = "front_matter",
        Prose = "prose",
        Code = "code",
        Comment = "comment",
        Script = "script",
        Data = "data",
    }
}

labels! {
    pub enum Capability {
        AgentSettings = "agent_settings",
        Credentials = "credentials",
        DynamicCode = "dynamic_code",
        FileWrites = "file_writes",
        Hooks = "hooks",
        Installs = "installs",
        Network = "network",
        Persistence = "persistence",
        Privilege = "privilege",
        Servers = "servers",
        Shell = "shell",
    }
}

/// A finding that does not yet belong to a skill.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    pub rule: RuleId,
    pub severity: Severity,
    /// Below high, it is less severe than its rule.
    pub confidence: Confidence,
    /// `None` is the rule's title.
    pub message: Option<String>,
    pub line_and_column: Option<(u32, u32)>,
    /// With the column in it where the hit starts.
    pub excerpt: Option<(Redacted, u32)>,
    pub context: Option<Context>,
    pub host: Option<String>,
}

impl Draft {
    /// A finding about a whole file or skill.
    pub fn new(rules: &RuleSet, name: &str) -> Self {
        let rule = rules.id(name);
        let severity = rules.get(rule).severity;
        Self {
            rule,
            severity,
            confidence: Confidence::High,
            message: None,
            line_and_column: None,
            excerpt: None,
            context: None,
            host: None,
        }
    }

    pub fn saying(self, message: impl AsRef<str>) -> Self {
        Self { message: Some(safe_message(message.as_ref())), ..self }
    }

    pub fn on_line(self, line: u32) -> Self {
        Self { line_and_column: Some((line, 1)), ..self }
    }

    pub fn lower(&mut self, to: Confidence, rules: &RuleSet, why: &str) {
        let rule = rules.get(self.rule);
        self.message = Some(format!("{} ({why})", self.message.as_deref().unwrap_or(&rule.title)));
        self.confidence = self.confidence.min(to);
        self.severity = self.severity.min(rule.severity.at(to));
    }
}

/// A message may quote the skill.
pub fn safe_message(message: &str) -> String {
    Redacted::shortened(message, 400).into_string()
}

/// What a SKILL.md says about its skill, redacted.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub name: Option<String>,
    /// As typed, to compare with the folder's name, and its line.
    pub typed_name: Option<(String, u32)>,
    pub description: Option<String>,
    pub version: Option<String>,
    pub author: Option<String>,
    pub license: Option<Declared>,
    pub tags: Vec<String>,
    pub front_matter: Option<String>,
}

/// The `license` field.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Declared {
    pub text: String,
    pub line: u32,
}

impl Declared {
    pub fn new(text: &str, line: u32) -> Self {
        Self { text: crate::text::shorten(text, 200).into_owned(), line }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RelativeLink {
    pub target: String,
    pub line_and_column: (u32, u32),
}

/// What a manifest, a settings file or a hook declares, redacted.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Packaging {
    pub name: Option<String>,
    pub version: Option<String>,
    pub description: Option<String>,
    pub launches: Vec<String>,
    /// Paths of files that it has the agent use.
    pub uses: Vec<(String, Use)>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Dependency {
    pub ecosystem: Ecosystem,
    pub name: String,
    pub version: Option<String>,
    pub line: u32,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct FileReport {
    pub is_binary: bool,
    /// Why something that could hide harm went unread.
    pub unread: Option<String>,
    pub(super) drafts: Vec<Draft>,
    capabilities: u16,
    pub(super) hosts: BTreeSet<String>,
    pub(super) links: Vec<RelativeLink>,
    pub(super) tokens: i64,
    /// From a licence file's text or an SPDX header.
    pub(super) license: Option<String>,
    /// These three say whether data could pass between it and another file.
    pub(super) cues: Cues,
    pub(super) reads_secrets: bool,
    pub(super) shared_files: Vec<String>,
    /// Names of files that it runs or says to run, of the kinds that are not scripts.
    pub(super) runs_files: Vec<RelativeLink>,
    /// A script with a main entry point, and no shebang.
    pub(super) lacks_shebang: bool,
    pub(super) manifest: Option<Box<Manifest>>,
    pub(super) packaging: Option<Box<Packaging>>,
    pub(super) dependencies: Vec<Dependency>,
}

impl FileReport {
    pub fn uses(&self) -> &[(String, Use)] {
        self.packaging.as_ref().map_or(&[], |packaging| &packaging.uses)
    }

    pub fn unread(why: &str) -> Self {
        Self { unread: Some(safe_message(why)), ..Self::default() }
    }

    pub(super) fn grant(&mut self, capability: Capability) {
        self.capabilities |= 1 << capability as u16;
    }

    pub(super) fn has(&self, capability: Capability) -> bool {
        self.capabilities & (1 << capability as u16) != 0
    }

    pub(super) fn leave_unread(&mut self, why: impl AsRef<str>) {
        self.unread.get_or_insert_with(|| safe_message(why.as_ref()));
    }

    /// Takes on what concealed text or an archive's member can do, but not its findings.
    pub(super) fn absorb_facts(&mut self, inner: &mut Self) {
        self.capabilities |= inner.capabilities;
        self.hosts.append(&mut inner.hosts);
        self.unread = self.unread.take().or(inner.unread.take());
    }
}
