//! Judges an evolved skill, or a tool's description, against the one that it would replace.

mod additions;
mod diff;
mod judgement;
mod limits;
mod purpose;
mod render;
#[cfg(test)]
mod simulation;
mod version;

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use crate::index::Embedder;
use crate::lift::{self, Weighing};
use crate::model::{Decision, Result, ScoreRow};
use crate::process::{self, run_limited};
use crate::scan::Scanner;
pub use judgement::Judgement;
use judgement::{Check, Outcome};
pub use limits::{Kind, Limits};
pub use version::EvolutionFolder;
use version::Version;

const TEST_OUTPUT_BYTES: usize = 64 << 10;

pub struct Gate<'a> {
    pub kind: Kind,
    pub limits: Limits,
    pub scanner: &'a Scanner,
    /// Called only if the text has changed.
    pub embedder: &'a dyn Fn() -> Result<Embedder>,
    pub test: Option<TestCommand>,
    pub held_out: HeldOut<'a>,
}

pub struct TestCommand {
    pub line: String,
    pub time_limit: Duration,
}

/// Scores in which `baseline` is the old version and `with_skill` the candidate.
#[derive(Default)]
pub struct HeldOut<'a> {
    pub scores: &'a [ScoreRow],
    /// The candidate's name in the scores, if not its own.
    pub skill: Option<String>,
    /// The dimensions that decide, if not the usual ones.
    pub dimensions: Vec<String>,
    pub settings: lift::Settings,
}

impl Gate<'_> {
    /// Each path is a skill's folder or a file of text.
    pub fn judge(&self, baseline: &Path, candidate: &Path) -> Result<Judgement> {
        let old = Version::load(baseline, None, self.kind, self.scanner)?;
        let new = Version::load(candidate, Some(&old), self.kind, self.scanner)?;
        let safety = additions::checks(&old, &new, self.kind);
        let is_safe_to_run = safety.iter().all(|check| check.status == Outcome::Passed);
        let (purpose, similarity) = purpose::check(&old, &new, self.limits.min_similarity, self.embedder);
        let lift = self.held_out.weigh(new.name.as_deref().or(old.name.as_deref()), new.digest())?;

        let mut checks = vec![limits::check_valid(&new, self.kind)];
        checks.extend(self.limits.check_size(&old.text, &new.text, self.kind));
        checks.extend([limits::check_name(&old, &new, self.kind), purpose]);
        checks.extend(safety);
        checks.push(match &self.test {
            None => Check::new("tests", Outcome::Skipped, "no test command was given"),
            Some(_) if !is_safe_to_run => {
                Check::new("tests", Outcome::Skipped, "not run on a candidate that may do harm")
            }
            Some(test) => test.run(&old, &new),
        });
        checks.push(check_lift(&lift));
        Ok(Judgement::new(&old, &new, self.kind, checks, similarity, lift))
    }
}

impl TestCommand {
    /// Runs in the current folder. The copies that were scanned are named in the environment.
    fn run(&self, old: &Version, new: &Version) -> Check {
        let mut command = Command::new("/bin/sh");
        command
            .args(["-c", &self.line])
            .env("CATALOG_BASELINE", &old.copy)
            .env("CATALOG_CANDIDATE", &new.copy);
        let limits = process::Limits { time: self.time_limit, output_bytes: TEST_OUTPUT_BYTES };
        match run_limited(&mut command, &[], limits) {
            Ok(finished) if finished.succeeded() => {
                Check::new("tests", Outcome::Passed, "the test command passed")
            }
            Ok(finished) => {
                Check::new("tests", Outcome::Failed, "the test command failed").with([finished.ending()])
            }
            Err(error) => {
                Check::new("tests", Outcome::Incomplete, format!("the test command did not start: {error}"))
            }
        }
    }
}

impl HeldOut<'_> {
    /// Only scores of this skill, and of this version where they name one, are evidence.
    fn weigh(&self, own_name: Option<&str>, digest: &str) -> Result<Weighing> {
        let Some(first) = self.scores.first() else {
            return Ok(Weighing::lacking(
                "no held-out scores: give the score of each case with --scores FILE",
            ));
        };
        let name = self.skill.as_deref().or(own_name);
        if name.is_none() && self.scores.iter().any(|row| row.skill != first.skill) {
            return Ok(Weighing::lacking("the scores are of several skills: choose one with --skill"));
        }
        let is_this_version = |row: &ScoreRow| row.skill_digest.as_deref() == Some(digest);
        let is_named = |row: &&ScoreRow| {
            is_this_version(row) || name.is_none_or(|name| row.skill.eq_ignore_ascii_case(name))
        };
        let mut scores: Vec<ScoreRow> = self.scores.iter().filter(is_named).cloned().collect();
        if scores.is_empty() {
            let (name, other) = (name.unwrap_or_default(), &first.skill);
            return Ok(Weighing::lacking(format!(
                "no scores are of `{name}`; --skill {other} would use those given"
            )));
        }
        scores.retain(|row| row.skill_digest.is_none() || is_this_version(row));
        if scores.is_empty() {
            return Ok(Weighing::lacking(
                "the scores carry the digest of another version than the candidate",
            ));
        }
        lift::weigh(&scores, &self.dimensions, &self.settings)
    }
}

fn check_lift(lift: &Weighing) -> Check {
    let has_interval = lift.deciding.as_ref().is_some_and(|row| row.ci_low.is_some());
    let outcome = match lift.decision {
        Decision::Helps => Outcome::Passed,
        Decision::TooLittleEvidence if !has_interval => Outcome::Incomplete,
        _ => Outcome::Failed,
    };
    Check::new("lift", outcome, &lift.reason)
}
