//! Commands for a whole registry, night by night: `sync`, `nightly`, `diff`, `merge`, `report`.

mod diff;
mod merge;
mod nightly;
mod report;
mod sources;
mod sync;

use std::num::NonZeroUsize;

use super::{Context, Reply};
use crate::model::Result;
use crate::store::StoreWriter;

pub use nightly::NightlyConfig;
pub use sources::{SourceConfig, SyncConfig, fetch_path, fetch_source, mirrored_sources};

#[derive(clap::Subcommand)]
pub enum Command {
    Nightly(nightly::Args),
    Sync(sync::Args),
    Diff(diff::Args),
    Report(report::Args),
    Merge(merge::Args),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Reply> {
        match self {
            Self::Nightly(args) => nightly::run(args, context),
            Self::Merge(args) => merge::run(args, context),
            Self::Sync(args) => sync::run(args, context),
            Self::Diff(args) => diff::run(args, context),
            Self::Report(args) => report::run(args, context),
        }
    }
}

/// What `--keep` does, for every command that has it.
pub fn prune(context: &Context, store: &StoreWriter, keep: NonZeroUsize) -> Result<()> {
    crate::nightly::prune(store, keep, context.console)
}
