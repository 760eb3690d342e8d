//! Commands that weigh scores: `lift` and `gate`.

use std::path::PathBuf;

use super::{Context, Reply};
use crate::model::Result;

#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LiftConfig {}

#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GateConfig {}

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn checked_paths(&self) -> Vec<PathBuf> {
        match *self {}
    }

    pub fn run(self, _context: &Context) -> Result<Reply> {
        match self {}
    }
}
