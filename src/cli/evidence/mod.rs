//! Commands that weigh scores: `lift` and `gate`.

mod lift;

use std::path::PathBuf;

use super::{Context, Reply};
use crate::model::Result;
pub use lift::{LiftConfig, lift_stage};

#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GateConfig {}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Import evaluation results, and give each lift with its interval
    Lift(lift::Args),
}

impl Command {
    pub fn checked_paths(&self) -> Vec<PathBuf> {
        match self {
            Self::Lift(args) => args.checked_paths(),
        }
    }

    pub fn run(self, context: &Context) -> Result<Reply> {
        match self {
            Self::Lift(args) => lift::run(&args, context),
        }
    }
}
