//! Commands that check skills: `scan`, `validate` and `rules`.

use std::path::PathBuf;

use super::{Context, Reply};
use crate::model::Result;

#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ScanConfig {}

#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PolicyConfig {}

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
