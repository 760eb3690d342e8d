//! `catalog scan`.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::baseline;
use super::settings::{CheckArgs, gate_status, scanner};
use crate::cli::{Context, Reply};
use crate::model::{AtPath, FindingRow, Observer, Result};
use crate::report::validation::scan_summary;
use crate::scan::{ScanSummary, Shard, Source, publish_run};
use crate::store::StoreWriter;

const EXAMPLES: &str = "\
Examples:
  catalog scan registry/
  catalog scan ours=skills/ theirs=vendor/skills/ --exclude node_modules
  catalog scan registry/ --fail-on dangerous
  duckdb -c \"FROM 'catalog-store/latest/findings.parquet' WHERE severity = 'critical'\"";

/// Check every skill under the paths and publish a run in the store
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Folders of skills. NAME is the source's name in skill ids [default: the folder's]
    #[arg(value_name = "[NAME=]PATH", required = true)]
    pub paths: Vec<OsString>,
    #[command(flatten)]
    checks: CheckArgs,
    /// Scan only share I of N, for `catalog merge`
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Check every file again instead of reusing earlier results
    #[arg(long)]
    fresh: bool,
}

pub fn run(args: Args, context: &Context) -> Result<Reply> {
    let mut scanner = args.checks.scanner(context)?;
    (scanner.settings.shard, scanner.settings.fresh) = (args.shard, args.fresh);
    let inputs = Inputs::open(context, &args.paths)?;
    let store = context.write_store()?;
    let summary = publish_run(&scanner, &inputs.sources, &store, context.console)?;
    if let Some(path) = &args.checks.write_baseline {
        let count = baseline::write(path, summary.run.read::<FindingRow>()?.iter())?;
        context.console.note(&format!("recorded {count} findings in {}", path.display()));
    }
    let status = gate_status(&summary.totals, scanner.checker.policy.fail_on.is_some());
    context.reply(status, &summary, || scan_text(context, &summary))
}

pub fn scan_paths(context: &Context, store: &StoreWriter, paths: &[OsString]) -> Result<ScanSummary> {
    scan_sources(context, store, &Inputs::open(context, paths)?.sources)
}

pub fn scan_sources(context: &Context, store: &StoreWriter, sources: &[Source]) -> Result<ScanSummary> {
    publish_run(&scanner(context)?, sources, store, context.console)
}

pub fn scan_text(context: &Context, summary: &ScanSummary) -> String {
    scan_summary(&summary.totals, summary.seconds, &context.console.shown(&context.store_dir))
}

/// The sources that the arguments name.
pub struct Inputs {
    pub sources: Vec<Source>,
}

impl Inputs {
    pub fn open(_context: &Context, arguments: &[OsString]) -> Result<Self> {
        let mut sources = Vec::new();
        for argument in arguments {
            let (name, path) = split_name(argument);
            std::fs::metadata(path).at_input(path.as_ref())?;
            let mut source = Source::local(path.as_ref());
            if let Some(name) = name {
                (source.name, source.provenance.source.source) = (name.into(), name.into());
            }
            sources.push(source);
        }
        Ok(Self { sources })
    }
}

/// A path that exists as typed is never split, even if it holds a `=`.
pub fn split_name(argument: &OsStr) -> (Option<&str>, &OsStr) {
    let bytes = argument.as_bytes();
    let split = bytes.iter().position(|byte| *byte == b'=').filter(|_| !Path::new(argument).exists());
    let named = split
        .and_then(|at| Some((std::str::from_utf8(&bytes[..at]).ok()?, OsStr::from_bytes(&bytes[at + 1..]))));
    named
        .filter(|(name, _)| !name.contains(['/', ':']))
        .map_or((None, argument), |(name, path)| (Some(name), path))
}
