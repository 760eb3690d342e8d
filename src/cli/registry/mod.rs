//! Commands for a whole registry, night by night: `sync`, `nightly`, `diff`, `merge`, `review`, `report`.

mod diff;
mod merge;
mod nightly;
mod report;
mod review;
mod sync;
mod triage;

use super::context::Context;
use super::reply::Reply;
use crate::model::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    Nightly(nightly::Args),
    Sync(sync::Args),
    Diff(diff::Args),
    Review(review::Args),
    Triage(triage::Args),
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
            Self::Review(args) => review::run(args, context),
            Self::Triage(args) => triage::run(args, context),
            Self::Report(args) => report::run(args, context),
        }
    }
}
