//! `catalog merge`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use crate::cli::context::Context;
use crate::cli::reply::{Reply, Status};
use crate::model::{Error, Result};
use crate::report::style::counted;
use crate::scan::merge::Shards;

const EXAMPLES: &str = "\
Examples:
  catalog scan registry/ --shard 1/2 --embed --store shard-1      on one machine
  catalog scan registry/ --shard 2/2 --embed --store shard-2      on another
  catalog merge shard-1 shard-2 --store whole
  catalog dedupe --store whole

A missing, doubled or mismatched shard is refused with exit code 2.";

/// Join the shards of a scan into one run of the store given by --store
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The store of each shard. Its latest run is the one that is joined
    #[arg(value_name = "STORE", required = true)]
    stores: Vec<PathBuf>,
    /// Remove all but the newest N runs afterwards
    #[arg(long, value_name = "N")]
    keep: Option<NonZeroUsize>,
}

pub fn run(args: Args, context: &Context) -> Result<Reply> {
    let shards = Shards::open(&args.stores)?;
    let out = context.store_dir.canonicalize().ok();
    if args.stores.iter().any(|store| store.canonicalize().ok() == out) {
        return Err(Error::usage("--store names one of the shards. Merge into another store"));
    }
    let store = context.write_store()?;
    // First, so that shards embedded with different models publish nothing.
    crate::index::merge_from(&store, &shards.stores())?;
    let merged = shards.merge(&store, context.console)?;
    if let Some(keep) = args.keep {
        crate::nightly::prune(&store, keep, context.console)?;
    }
    context.reply(Status::Done, &merged, || {
        format!(
            "Merged {} into run {} of {}: {}, {}\n",
            counted(merged.shards as u64, "shard"),
            merged.run_id,
            context.console.shown(store.root()),
            counted(merged.skills, "skill"),
            counted(merged.findings, "finding"),
        )
    })
}
