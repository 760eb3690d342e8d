//! Commands that compare and look up skills: `dedupe`, `similar`, `search`, `show`, `doctor`.

use std::path::PathBuf;

use super::{Context, Reply};
use crate::model::Result;

#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DedupeConfig {}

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
