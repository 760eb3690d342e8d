//! `catalog scan`.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use crate::baseline;
use crate::cli::context::Context;
use crate::cli::reply::{Reply, Status};
use crate::cli::setup::embedding::embed_run;
use crate::cli::setup::scanner::{CheckArgs, gate_status};
use crate::cli::setup::sources;
use crate::model::{Error, FindingRow, Observer, PackageFindingRow, Result};
use crate::report::validation::scan_summary;
use crate::scan::{ScanSummary, Shard, publish_run};
use crate::store::{Store, StoreWriter};

const EXAMPLES: &str = "\
Examples:
  catalog scan registry/
  catalog scan ours=skills/ theirs=vendor/skills/ --exclude node_modules
  catalog scan registry/ --fail-on dangerous
  catalog scan --installed
  catalog scan https://git.example.com/skills.git#v2 demo.skill
  duckdb -c \"FROM 'catalog-store/latest/findings.parquet' WHERE severity = 'critical'\"";

/// Check every skill under the paths and publish a run in the store
#[derive(Default, PartialEq, clap::Args)]
#[command(after_help = EXAMPLES)]
#[group(skip)]
pub struct Args {
    /// Folders of skills, git URLs or packages. NAME is the source's name in skill ids
    /// [default: what `catalog sync` has mirrored]
    #[arg(value_name = "[NAME=]PATH")]
    pub paths: Vec<OsString>,
    /// Also check all that the agents of this user and of the current folder would load
    #[arg(long)]
    installed: bool,
    #[command(flatten)]
    pub checks: CheckArgs,
    /// Scan only share I of N, for `catalog merge`
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    /// Embed the skills' descriptions too, so that `dedupe` after `merge` has none left to do
    #[arg(long)]
    embed: bool,
    /// Check every file again instead of reusing earlier results
    #[arg(long)]
    fresh: bool,
    /// Remove all but the newest N runs afterwards
    #[arg(long, value_name = "N")]
    keep: Option<NonZeroUsize>,
    /// Scan the mirror of another store, as a shard does
    #[arg(long, value_name = "STORE", conflicts_with_all = ["paths", "installed"])]
    mirror: Option<PathBuf>,
}

pub fn run(args: Args, context: &Context) -> Result<Reply> {
    let (_, summary, status) = scan(&args, context)?;
    context.reply(status, &summary, || scan_text(context, &summary))
}

/// Gives the store, still locked, and what the gate says.
pub fn scan(args: &Args, context: &Context) -> Result<(StoreWriter, ScanSummary, Status)> {
    let mut scanner = args.checks.scanner(context)?;
    (scanner.settings.shard, scanner.settings.fresh) = (args.shard, args.fresh);
    let mut inputs = sources::with_installed(sources::dated_inputs(context, &args.paths)?, args.installed)?;
    let mirror =
        inputs.sources.is_empty().then(|| mirror_to_scan(context, args.mirror.as_deref())).transpose()?;
    let store = context.write_store()?;
    if let Some(mirror) = &mirror {
        inputs.sources = sources::mirrored_sources(context, mirror)?;
    }
    let summary = publish_run(&scanner, &inputs.sources, &store, context.console)?;
    if args.installed {
        sources::warn_of_shared_names(context, summary.run.read()?.iter());
    }
    if args.embed {
        embed_run(context, &store, &summary.run)?;
    }
    if let Some(keep) = args.keep {
        crate::nightly::prune(&store, keep, context.console)?;
    }
    if let Some(path) = &args.checks.write_baseline {
        let findings = summary.run.read::<FindingRow>()?;
        let of_packages: Vec<_> =
            summary.run.read::<PackageFindingRow>()?.into_iter().map(|row| row.0).collect();
        let [skills, packages] = [&findings, &of_packages].map(|findings| {
            findings.chunk_by(|a, b| a.skill_id == b.skill_id).filter_map(|rows| {
                let (name, skill) = rows[0].skill_id.split_once('/').unwrap_or((&rows[0].skill_id, "."));
                let source = inputs.sources.iter().find(|source| source.name == name)?;
                Some((scanner.settings.whereabouts(source, skill), rows))
            })
        });
        let count = baseline::write(path, skills, packages)?;
        context.console.note(&format!("recorded {count} findings in {}", path.display()));
    }
    let status = gate_status(&summary.totals, scanner.checker.policy.fail_on.is_some())
        .max(Status::of_gate(false, summary.damaged_folders > 0));
    Ok((store, summary, status))
}

fn mirror_to_scan(context: &Context, other_store: Option<&Path>) -> Result<Store> {
    if context.config.sources.is_empty() {
        return Err(Error::usage(
            "give a PATH to scan, or list sources in catalog.toml and run `catalog sync`",
        ));
    }
    Store::open(other_store.unwrap_or(&context.store_dir))
}

pub fn scan_text(context: &Context, summary: &ScanSummary) -> String {
    scan_summary(&summary.totals, summary.seconds, &context.console.shown(&context.store_dir))
}
