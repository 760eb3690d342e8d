//! Commands that weigh scores: `lift` and `gate`.

mod gate;
mod lift;

use std::path::PathBuf;

use super::context::Context;
use super::reply::Reply;
use crate::model::Result;
pub use gate::{gate_candidate, gate_limits};
pub use lift::{lift_settings, lift_stage};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Import evaluation results, and give each lift with its interval
    Lift(lift::Args),
    /// Judge an evolved skill, or a tool's description, against its baseline
    Gate(gate::Args),
}

impl Command {
    pub fn checked_paths(&self) -> Vec<PathBuf> {
        match self {
            Self::Lift(args) => args.checked_paths(),
            Self::Gate(args) => args.checked_paths(),
        }
    }

    pub fn run(self, context: &Context) -> Result<Reply> {
        match self {
            Self::Lift(args) => lift::run(&args, context),
            Self::Gate(args) => gate::run(&args, context),
        }
    }
}
