//! Commands for a whole registry, night by night: `sync`, `nightly`, `diff`, `merge`, `report`.

use std::path::PathBuf;

use super::{Context, Reply};
use crate::model::Result;

#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SourceConfig {}

#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SyncConfig {}

#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NightlyConfig {}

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
