//! The conditions of `--fail-on`.

use super::{Severity, SkillRow, Verdict, labels};

labels! {
    pub enum Condition {
        Dangerous = "dangerous",
        Caution = "caution",
        Invalid = "invalid",
        Critical = "critical",
        High = "high",
        Medium = "medium",
        Low = "low",
        Info = "info",
        Copy = "copy",
        Overlap = "overlap",
        Tampered = "tampered",
        RugPull = "rug-pull",
        OpenAlarm = "open-alarm",
    }
}

impl Condition {
    /// Whether a skill's own row settles this condition, with no other skill or run.
    pub fn is_about_one_skill(self) -> bool {
        !matches!(self, Self::Copy | Self::Overlap | Self::Tampered | Self::RugPull | Self::OpenAlarm)
    }

    /// Whether only `diff` and `nightly` can tell.
    pub fn needs_history(self) -> bool {
        matches!(self, Self::RugPull | Self::OpenAlarm)
    }

    pub fn is_met_by(self, skill: &SkillRow) -> bool {
        let at_least = |severity| skill.max_severity >= Some(severity);
        match self {
            Self::Dangerous => skill.verdict == Some(Verdict::Dangerous),
            Self::Caution => match skill.verdict {
                Some(Verdict::Caution | Verdict::Dangerous) => true,
                // What was read of an incomplete skill may already be enough.
                Some(Verdict::Incomplete) | None => skill.max_harm >= Some(Severity::High),
                Some(Verdict::Safe) => false,
            },
            Self::Invalid => skill.spec_errors > 0,
            Self::Critical => at_least(Severity::Critical),
            Self::High => at_least(Severity::High),
            Self::Medium => at_least(Severity::Medium),
            Self::Low => at_least(Severity::Low),
            Self::Info => at_least(Severity::Info),
            Self::Copy | Self::Overlap | Self::Tampered | Self::RugPull | Self::OpenAlarm => false,
        }
    }
}

/// A list of conditions. An empty one gates nothing.
#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(transparent)]
pub struct FailOn(pub Vec<Condition>);

impl FailOn {
    /// What `validate` fails on unless it is told otherwise.
    pub fn for_validation() -> Self {
        Self(vec![Condition::Invalid, Condition::High])
    }

    pub fn has(&self, condition: Condition) -> bool {
        self.0.contains(&condition)
    }

    pub fn fails(&self, skill: &SkillRow) -> bool {
        self.0.iter().any(|condition| condition.is_met_by(skill))
    }

    /// Whether the skill would pass only because something went unread or unchecked.
    pub fn lacks_evidence(&self, skill: &SkillRow) -> bool {
        !skill.is_excluded()
            && self.0.iter().any(|condition| match condition {
                Condition::Dangerous | Condition::Caution => !skill.complete || skill.verdict.is_none(),
                other => other.is_about_one_skill() && !skill.complete,
            })
    }
}
