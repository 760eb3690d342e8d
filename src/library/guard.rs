//! Which verdicts a source's trust level lets in.

use crate::model::{Trust, Verdict};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    Dangerous,
    Caution,
    /// Something that could hide harm was not read.
    Unproven,
}

impl Refusal {
    pub fn of(verdict: Option<Verdict>, trust: Trust, force: bool) -> Option<Self> {
        match verdict {
            Some(Verdict::Safe) => None,
            Some(Verdict::Caution) => (trust != Trust::Trusted && !force).then_some(Self::Caution),
            Some(Verdict::Dangerous) => Some(Self::Dangerous),
            Some(Verdict::Incomplete) | None => Some(Self::Unproven),
        }
    }

    pub fn reason(self) -> &'static str {
        match self {
            Self::Dangerous => "it is dangerous, which --force does not override",
            Self::Caution => {
                "it needs caution and its source is not trusted. Read the findings; --force lets it in"
            }
            Self::Unproven => "it could not be checked in full, which --force does not override",
        }
    }
}
