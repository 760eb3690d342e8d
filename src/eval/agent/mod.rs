//! The agents that do the tasks: the built-in loop, or a program of the user's.

mod builtin;
mod outside;
mod presets;
mod streams;

use std::time::Duration;

pub use builtin::Builtin;
pub use outside::{Outside, Template};
pub use presets::{PRESETS, Preset, Provider};
pub use streams::OutputForm;

use super::relay::Key;
use super::sandbox::Room;
use super::{Subject, Transcript};
use crate::model::Result;

pub const BUILTIN_NAME: &str = "builtin";

pub enum Agent {
    Builtin(Builtin),
    Outside(Outside),
}

/// What an agent is given for one trial.
pub struct Task<'a> {
    pub prompt: &'a str,
    /// Already installed in the room. `None` in the baseline arm.
    pub skill: Option<&'a Subject>,
    pub env: &'a [(String, String)],
    pub network: bool,
    pub time: Duration,
}

impl Agent {
    pub fn name(&self) -> &str {
        match self {
            Self::Builtin(_) => BUILTIN_NAME,
            Self::Outside(agent) => &agent.name,
        }
    }

    pub fn model(&self) -> Option<&str> {
        match self {
            Self::Builtin(agent) => Some(&agent.model.name),
            Self::Outside(agent) => agent.model.as_deref(),
        }
    }

    /// Where the agent looks for skills, from its home.
    pub fn skills_dir(&self) -> &std::path::Path {
        match self {
            Self::Builtin(_) => builtin::SKILLS_DIR.as_ref(),
            Self::Outside(agent) => &agent.skills_dir,
        }
    }

    pub fn relayed_keys(&self) -> impl Iterator<Item = &Key> {
        let preset = match self {
            Self::Builtin(_) => None,
            Self::Outside(agent) => agent.preset.as_ref(),
        };
        preset.into_iter().flat_map(|(_, relay)| relay.keys())
    }

    /// Everything about the agent that could change a result.
    pub fn identity(&self) -> String {
        let settings = match self {
            Self::Builtin(agent) => format!("{} {:?}", agent.max_steps, agent.model.chat.max_tokens()),
            Self::Outside(agent) => {
                format!("{} {} {}", agent.template, agent.output, agent.skills_dir.display())
            }
        };
        format!("{} {:?} {settings}", self.name(), self.model())
    }

    /// An agent's own failure is in the transcript. An error is ours.
    pub fn perform(&self, task: &Task, room: &Room) -> Result<Transcript> {
        match self {
            Self::Builtin(agent) => agent.perform(task, room),
            Self::Outside(agent) => agent.perform(task, room),
        }
    }
}
