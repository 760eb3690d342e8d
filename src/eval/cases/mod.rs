//! The tasks that a skill is tried on.

mod draft;
mod entries;
mod read;
mod starter;

use std::path::{Path, PathBuf};

use regex::Regex;
use serde_json::{Value, json};

pub use draft::{draft_cases, expectation_for};
pub use read::{find_cases_file, read_cases};
pub use starter::{fill_in_kinds, starter_cases};

/// The folder, inside a skill, that holds its cases, their inputs and its grader.
pub const EVALS_DIR: &str = "evals";

/// Whether a case calls for the skill under trial.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trigger {
    Expected,
    /// A negative case.
    Unwanted,
    /// Another skill is expected, and this one is acceptable.
    Either,
}

#[derive(Debug, Clone)]
pub enum Assertion {
    /// A sentence that only a judge can check.
    Judged(String),
    /// A pattern that the answer must match, or must not.
    Rule { label: String, pattern: Regex, is_wanted: bool },
}

/// A file or folder that the agent finds under `input/`.
#[derive(Debug, Clone)]
pub struct Input {
    pub source: PathBuf,
    pub name: PathBuf,
}

#[derive(Debug, Clone)]
pub struct Case {
    pub id: String,
    pub prompt: String,
    pub expected_output: Option<String>,
    pub assertions: Vec<Assertion>,
    pub trigger: Trigger,
    pub expected_script: Option<String>,
    pub inputs: Vec<Input>,
    /// A script that grades this case.
    pub grader: Option<PathBuf>,
    /// The case as written, unknown fields included, for its grader.
    pub entry: Value,
}

impl Case {
    pub fn judged_assertions(&self) -> Vec<&str> {
        let sentences = self.assertions.iter().filter_map(|assertion| match assertion {
            Assertion::Judged(sentence) => Some(sentence.as_str()),
            Assertion::Rule { .. } => None,
        });
        sentences.collect()
    }

    /// Every file that bears on the case's result, besides the skill.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.inputs.iter().map(|input| input.source.as_path()).chain(self.grader.as_deref())
    }
}

/// A case that we wrote, in the form of `evals.json`.
#[derive(Debug, Clone, serde::Serialize)]
pub struct NewCase {
    pub id: String,
    pub kind: &'static str,
    pub prompt: String,
    pub expected_output: String,
    pub assertions: Vec<String>,
    pub expected_skill: Option<String>,
    pub expected_script: Option<String>,
}

/// The text of an `evals.json`.
pub fn cases_document(skill_name: &str, cases: &[NewCase]) -> String {
    format!("{:#}\n", json!({"skill_name": skill_name, "evals": cases}))
}
