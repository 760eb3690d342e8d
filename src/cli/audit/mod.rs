//! Commands that check skills: `scan`, `validate` and `rules`.

mod rules;
mod scan;
mod validate;

use std::path::PathBuf;

pub use scan::{Args as ScanArgs, scan, scan_text};

use super::context::Context;
use super::reply::Reply;
use crate::inputs::split_name;
use crate::model::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    Scan(scan::Args),
    Validate(validate::Args),
    Rules(rules::Args),
}

impl Command {
    pub fn checked_paths(&self) -> Vec<PathBuf> {
        match self {
            Self::Scan(args) => checked_paths(&args.paths),
            Self::Validate(args) => checked_paths(&args.paths),
            Self::Rules(_) => Vec::new(),
        }
    }

    pub fn run(self, context: &Context) -> Result<Reply> {
        match self {
            Self::Scan(args) => scan::run(args, context),
            Self::Validate(args) => validate::run(args, context),
            Self::Rules(args) => rules::run(args, context),
        }
    }
}

/// The paths of `[NAME=]PATH` arguments.
pub fn checked_paths(arguments: &[std::ffi::OsString]) -> Vec<PathBuf> {
    arguments.iter().map(|argument| split_name(argument).1.into()).collect()
}
