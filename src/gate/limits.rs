//! What a candidate must be in itself: valid, small, and of the same name.

use super::judgement::{Check, Outcome};
use super::version::Version;
use crate::model::{CheckId, Error, Result, Severity, labels};
use crate::report::style::thousands;

labels! {
    /// What is being judged.
    pub enum Kind {
        Skill = "skill",
        Tool = "tool",
        Parameter = "parameter",
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub max_characters: usize,
    pub max_growth_percent: f64,
    /// The least cosine between the old text's embedding and the new one's.
    pub min_similarity: f64,
}

impl Limits {
    pub fn of(kind: Kind) -> Self {
        let max_characters = match kind {
            Kind::Skill => 15_000,
            Kind::Tool => 500,
            Kind::Parameter => 200,
        };
        Self { max_characters, max_growth_percent: 20.0, min_similarity: 0.5 }
    }

    pub fn checked(self) -> Result<Self> {
        if self.max_growth_percent.is_nan() || self.max_growth_percent <= -100.0 {
            Err(Error::usage("the limit on growth must be a percentage above -100"))
        } else if !(0.0..=1.0).contains(&self.min_similarity) {
            Err(Error::usage("the least similarity must be from 0 to 1"))
        } else {
            Ok(self)
        }
    }

    /// The longest that a rewrite of this text may be.
    pub fn most_characters_after(&self, baseline: &str) -> usize {
        self.most_after_growth(baseline.chars().count()).min(self.max_characters)
    }

    fn most_after_growth(&self, before: usize) -> usize {
        (before as f64 * (100.0 + self.max_growth_percent) / 100.0 + 1e-9) as usize
    }

    pub(super) fn check_size(&self, old: &str, new: &str, kind: Kind) -> [Check; 2] {
        let (before, after) = (old.chars().count(), new.chars().count());
        let [before_text, after_text, limit] =
            [before, after, self.max_characters].map(|it| thousands(it as u64));
        let growth = 100.0 * (after as f64 - before as f64) / before.max(1) as f64;
        let subject = if kind == Kind::Skill { "SKILL.md" } else { "the description" };
        [
            Check::passed_if(
                "size",
                after <= self.max_characters,
                format!("{subject} has {after_text} characters; the limit is {limit}"),
            ),
            Check::passed_if(
                "growth",
                after <= self.most_after_growth(before),
                format!(
                    "{growth:+.1}% from {before_text} characters; the limit is {:+}%",
                    self.max_growth_percent
                ),
            ),
        ]
    }
}

pub(super) fn check_valid(new: &Version, kind: Kind) -> Check {
    if new.body().trim().is_empty() {
        return Check::new("valid", Outcome::Failed, "there is no text");
    }
    if kind != Kind::Skill {
        return Check::new("valid", Outcome::Passed, "there is text");
    }
    let report = &new.reports[0];
    let errors = report.findings.iter().filter(|finding| {
        finding.check_id == CheckId::Schema && finding.severity > Severity::Low && !finding.suppressed
    });
    match report.skill.valid {
        Some(true) => Check::new("valid", Outcome::Passed, "meets the Agent Skills specification"),
        Some(false) => Check::new("valid", Outcome::Failed, "does not meet the Agent Skills specification")
            .with(errors.map(|finding| format!("{}: {}", finding.rule, finding.message))),
        None => Check::new("valid", Outcome::Incomplete, "the schema check did not run"),
    }
}

pub(super) fn check_name(old: &Version, new: &Version, kind: Kind) -> Check {
    let shown = |version: &Version| version.name.clone().unwrap_or("no name".into());
    match kind {
        Kind::Skill if old.name == new.name => Check::new("name", Outcome::Passed, "unchanged"),
        Kind::Skill => {
            Check::new("name", Outcome::Failed, "changed").with([format!("{} → {}", shown(old), shown(new))])
        }
        _ => Check::new("name", Outcome::Skipped, "a description has none"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn limits_are_inclusive_and_count_characters_not_bytes() {
        let passes = |before: usize, after: usize| {
            let checks =
                Limits::of(Kind::Skill).check_size(&"a".repeat(before), &"é".repeat(after), Kind::Skill);
            checks.map(|check| check.status == Outcome::Passed)
        };
        assert_eq!(passes(12_500, 15_000), [true, true]);
        assert_eq!(passes(14_000, 15_001), [false, true]);
        assert_eq!((passes(35, 42), passes(35, 43)), ([true, true], [true, false]));
    }
}
