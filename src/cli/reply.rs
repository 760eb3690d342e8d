//! What a command hands back: its exit status, settled before anything is printed, and its output.

use std::process::ExitCode;

use serde::Serialize;

/// The version of every JSON reply.
const FORMAT_VERSION: u32 = 1;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    #[default]
    Text,
    Json,
}

/// Ordered so that `max` picks the status to exit with.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Done,
    /// The work could not be finished, or a gate lacks the evidence to pass.
    Unfinished,
    GateFailed,
    Usage,
}

impl Status {
    pub fn of_gate(failed: bool, lacks_evidence: bool) -> Self {
        match (failed, lacks_evidence) {
            (true, _) => Self::GateFailed,
            (false, true) => Self::Unfinished,
            (false, false) => Self::Done,
        }
    }

    pub fn code(self) -> u8 {
        match self {
            Self::Done => 0,
            Self::GateFailed => 1,
            Self::Usage => 2,
            Self::Unfinished => 3,
        }
    }
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        status.code().into()
    }
}

pub struct Reply {
    pub status: Status,
    /// For standard output. Colours are stripped when it is not a terminal.
    pub output: String,
}

/// One JSON object: the version, the fields of `body`, and the warnings.
pub fn json_object(body: &impl Serialize, warnings: &[String]) -> serde_json::Result<String> {
    #[derive(Serialize)]
    struct Envelope<'a, T> {
        format_version: u32,
        #[serde(flatten)]
        body: &'a T,
        warnings: &'a [String],
    }
    let json = serde_json::to_string_pretty(&Envelope { format_version: FORMAT_VERSION, body, warnings })?;
    Ok(crate::text::inert_json(json) + "\n")
}
