//! The gate's answer, and the evidence for it.

use super::Kind;
use super::diff::diff;
use super::version::Version;
use crate::lift::Weighing;
pub use crate::model::CheckStatus as Outcome;
use crate::model::LiftRow;
use crate::text::{Redacted, inert_line, redact_paths_and_logins, shorten};

const MOST_ITEMS: usize = 20;
const LONGEST_ITEM: usize = 300;

#[derive(Debug, Clone, serde::Serialize)]
pub struct Check {
    pub check: &'static str,
    pub status: Outcome,
    pub reason: String,
    /// What was found, in the candidate's own words.
    pub items: Vec<String>,
}

impl Check {
    pub(super) fn new(check: &'static str, status: Outcome, reason: impl AsRef<str>) -> Self {
        let reason = inert_line(&redact_paths_and_logins(reason.as_ref())).into_owned();
        Self { check, status, reason, items: Vec::new() }
    }

    pub(super) fn passed_if(check: &'static str, holds: bool, reason: impl AsRef<str>) -> Self {
        Self::new(check, if holds { Outcome::Passed } else { Outcome::Failed }, reason)
    }

    pub(super) fn with(self, items: impl IntoIterator<Item = String>) -> Self {
        let shown = |item: String| shorten(Redacted::new(&item).as_str(), LONGEST_ITEM).into_owned();
        Self { items: items.into_iter().take(MOST_ITEMS).map(shown).collect(), ..self }
    }
}

#[derive(Debug, Clone, serde::Serialize)]
pub struct Judgement {
    pub passed: bool,
    pub kind: Kind,
    pub name: Option<Redacted>,
    /// Null for a description, which is no folder.
    pub baseline_digest: Option<String>,
    pub candidate_digest: Option<String>,
    pub checks: Vec<Check>,
    /// The lower of the description's cosine and the body's.
    pub similarity: Option<f64>,
    /// The row that decides, and then one for each dimension if there are several.
    pub lift: Vec<LiftRow>,
    /// For reading: secrets are masked, so it may not apply.
    pub diff: String,
}

impl Judgement {
    pub(super) fn new(
        old: &Version,
        new: &Version,
        kind: Kind,
        checks: Vec<Check>,
        similarity: Option<f64>,
        lift: Weighing,
    ) -> Self {
        let digest = |version: &Version| (kind == Kind::Skill).then(|| version.digest().to_owned());
        let is_shown =
            |row: &LiftRow| lift.deciding.as_ref().is_none_or(|deciding| deciding.dimension != row.dimension);
        Self {
            passed: checks.iter().all(|check| matches!(check.status, Outcome::Passed | Outcome::Skipped)),
            kind,
            name: old.name.as_deref().map(Redacted::new),
            baseline_digest: digest(old),
            candidate_digest: digest(new),
            checks,
            similarity,
            lift: lift
                .deciding
                .iter()
                .chain(lift.dimensions.iter().filter(|row| is_shown(row)))
                .cloned()
                .collect(),
            diff: diff(old, new, kind),
        }
    }

    pub fn failed(&self) -> bool {
        self.checks.iter().any(|check| check.status == Outcome::Failed)
    }

    pub fn lacks_evidence(&self) -> bool {
        self.checks.iter().any(|check| check.status == Outcome::Incomplete)
    }

    /// Why it failed, on one line.
    pub fn objection(&self) -> Option<String> {
        let failed = self.checks.iter().filter(|check| check.status == Outcome::Failed);
        let words = |check: &Check| match check.items.as_slice() {
            [] => format!("{}: {}", check.check, check.reason),
            items => format!("{}: {} ({})", check.check, check.reason, items.join(", ")),
        };
        self.failed().then(|| failed.map(words).collect::<Vec<_>>().join("; "))
    }
}
