//! Commands that compare and look up skills: `dedupe`, `similar`, `search`, `show`, `doctor`.

mod checkup;
mod model;

use std::path::PathBuf;

use super::{Context, Reply};
use crate::model::Result;
pub use checkup::Checkup;
pub use model::installed_embedder;

#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DedupeConfig {
    model: Option<String>,
}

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
