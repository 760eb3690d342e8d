//! Commands for a whole registry, night by night: `sync`, `nightly`, `diff`, `merge`, `report`.

mod diff;
mod report;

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
pub enum Command {
    Diff(diff::Args),
    Report(report::Args),
}

impl Command {
    pub fn checked_paths(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    pub fn run(self, context: &Context) -> Result<Reply> {
        match self {
            Self::Diff(args) => diff::run(args, context),
            Self::Report(args) => report::run(args, context),
        }
    }
}
