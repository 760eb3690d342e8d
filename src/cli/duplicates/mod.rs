//! Commands that compare and look up skills: `dedupe`, `similar`, `search`, `show`.

mod dedupe;
mod folder;
mod search;
mod show;
mod similar;
mod thresholds;

use std::path::PathBuf;

use super::context::Context;
use super::reply::Reply;
use crate::model::Result;
pub use dedupe::dedupe_latest;

#[derive(clap::Subcommand)]
pub enum Command {
    Dedupe(Box<dedupe::Args>),
    Similar(similar::Args),
    Search(search::Args),
    Show(show::Args),
}

impl Command {
    pub fn checked_paths(&self) -> Vec<PathBuf> {
        match self {
            Self::Dedupe(args) => args.checked_paths(),
            Self::Similar(args) => vec![args.dir.clone()],
            Self::Search(_) | Self::Show(_) => Vec::new(),
        }
    }

    pub fn run(self, context: &Context) -> Result<Reply> {
        match self {
            Self::Dedupe(args) => dedupe::run(*args, context),
            Self::Similar(args) => similar::run(&args, context),
            Self::Search(args) => search::run(args, context),
            Self::Show(args) => show::run(&args, context),
        }
    }
}
