//! One thing that a skill does or asks for, whether in code or in a sentence.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::host::Host;
use super::tags::Tags;
use crate::model::Confidence;

/// How sure we can be at most, and why.
pub type Doubt = (Confidence, &'static str);

#[derive(Debug, Clone, PartialEq)]
pub struct Act {
    /// What is done, to what, and how.
    pub tags: Tags,
    /// The tags of a verb's direct object.
    pub direct: Tags,
    /// The words of the passage around a sentence.
    pub nearby: Tags,
    /// Which of the files that were read together.
    pub file: usize,
    /// Its own command, call or sentence.
    pub span: Range<usize>,
    pub host: Option<Host>,
    /// The secret or the file that its data came from.
    pub source: Option<String>,
    /// What it writes to a file that the agent will obey.
    pub written: Option<String>,
    pub confidence: Confidence,
    /// Why the confidence is not high.
    pub doubt: Option<&'static str>,
}

impl Act {
    pub fn new(tags: Tags, span: Range<usize>) -> Self {
        Self {
            tags,
            direct: Tags::NONE,
            nearby: Tags::NONE,
            file: 0,
            span,
            host: None,
            source: None,
            written: None,
            confidence: Confidence::High,
            doubt: None,
        }
    }

    /// Keeps the stronger doubt.
    pub fn doubt(&mut self, (confidence, why): Doubt) {
        if confidence < self.confidence {
            (self.confidence, self.doubt) = (confidence, Some(why));
        }
    }
}

/// Why a word that the prefilter found may make the code around it worth parsing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cue {
    /// A risky command or call.
    Serious,
    /// It names another file that is read with this one.
    Shared,
    /// It gives secrets or personal data.
    Source,
    /// A service's key.
    Key,
    Request,
    /// What a server is sent.
    Input,
    /// It runs text as code.
    Evaluates,
    /// It starts a program.
    Starts,
    Decodes,
    Writes,
    Deletes,
    /// A path that matters if it is written to.
    Target,
    /// The user's home folder.
    Home,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cues(u16);

impl Cues {
    pub fn with(self, cue: Cue) -> Self {
        Self(self.0 | 1 << cue as u16)
    }

    pub fn has(self, cue: Cue) -> bool {
        self.with(cue) == self
    }

    pub fn has_any(self, cues: &[Cue]) -> bool {
        cues.iter().any(|cue| self.has(*cue))
    }
}

impl FromIterator<Cue> for Cues {
    fn from_iter<I: IntoIterator<Item = Cue>>(cues: I) -> Self {
        cues.into_iter().fold(Self::default(), Self::with)
    }
}
