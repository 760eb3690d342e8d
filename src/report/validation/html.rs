//! One self-contained page. It has no script, and the template escapes all text.

use askama::Template;

use super::{Validated, Validation};
use crate::model::{Condition, Error, FindingRow, Result, Severity, SkillRow};
use crate::text::inert_line;

#[derive(Template)]
#[template(path = "validation.html")]
struct Page<'a> {
    validation: &'a Validation,
}

impl Page<'_> {
    fn shown(&self, text: impl AsRef<str>) -> String {
        inert_line(text.as_ref()).into_owned()
    }

    fn outcome(&self, skill: &Validated) -> &'static str {
        match &skill.report.skill {
            row if self.validation.fail_on.fails(row) => "failed",
            row if self.validation.fail_on.lacks_evidence(row) => "incomplete",
            _ => "passed",
        }
    }

    /// Never green for an invalid skill, whatever its verdict.
    fn tone(&self, skill: &Validated) -> &'static str {
        match (skill.report.skill.verdict.map(|verdict| verdict.as_str()), skill.report.skill.valid) {
            (Some("safe") | None, Some(false)) => "invalid",
            (verdict, _) => verdict.unwrap_or("faint"),
        }
    }

    /// The conditions of the gate that this finding meets by itself.
    fn conditions_met(&self, finding: &FindingRow) -> String {
        let harm = finding.check_id.judges_harm().then_some(finding.severity);
        let spec_errors = self.validation.spec_rules.contains(&finding.rule).into();
        let alone = SkillRow {
            max_severity: Some(finding.severity),
            max_harm: harm,
            spec_errors,
            ..SkillRow::default()
        };
        let is_met = |condition: &&Condition| match condition {
            Condition::Dangerous => harm == Some(Severity::Critical),
            other => other.is_met_by(&alone),
        };
        self.validation.fail_on.0.iter().filter(is_met).map(|met| met.as_str()).collect::<Vec<_>>().join(", ")
    }

    /// Why a skill did not pass, in a line.
    fn cause(&self, skill: &Validated) -> String {
        let failing: Vec<_> =
            skill.findings().into_iter().filter(|it| !self.conditions_met(it).is_empty()).collect();
        let cause = match &failing[..] {
            [] => skill.report.cause_of_verdict(),
            [only] => format!("{} at {}", only.rule, only.place()),
            [worst, rest @ ..] => format!("{} at {}, and {} more", worst.rule, worst.place(), rest.len()),
        };
        self.shown(cause)
    }

    fn reason_and_fix(&self, finding: &FindingRow) -> String {
        self.validation.rule(finding).map_or(String::new(), |rule| format!("{} {}", rule.reason, rule.fix))
    }
}

pub fn html(validation: &Validation) -> Result<String> {
    Page { validation }.render().map_err(Error::unfinished)
}
