//! `catalog dedupe`.

use std::path::{Path, PathBuf};

use super::folder::checked_party;
use super::thresholds::ThresholdArgs;
use crate::cli::audit::{self, ScanArgs};
use crate::cli::context::Context;
use crate::cli::reply::{Reply, Status};
use crate::cli::setup::embedding::ModelArgs;
use crate::dedupe::{self, Party, Registry, Settings};
use crate::index::{Corpus, Embedder, ModelSettings};
use crate::model::{DedupeSummary, Error, FailOn, Observer, OverlapIndex, Result};
use crate::report::duplicates::{explanation_text, share_text, summary_text};
use crate::report::style::counted;
use crate::scan::Shard;
use crate::store::StoreWriter;

const EXAMPLES: &str = "\
Examples:
  catalog dedupe --threshold 0.9               the latest run in the store
  catalog dedupe registry/ --no-semantic       scan first; copies only, with no model
  catalog dedupe --fail-on tampered            exit 1 if a copy adds harm to its original
  catalog dedupe --explain hub/pdf hub/pdf-2   the scores of two skills, and their diff";
const FAIL_ON_HELP: &str =
    "Exit 1 on any of: copy, overlap, tampered, dangerous, caution, invalid, or a severity";
const SHARD_HELP: &str =
    "Search one machine's share of the latest run's pairs, for a later `dedupe` to take up";

/// Find copies, families, tampered copies, campaigns and overlaps
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("paths", |paths| paths.help("Scan these first, as `scan` does [default: use the latest run]")))]
#[command(mut_arg("fail_on", |list| list.help(FAIL_ON_HELP)))]
#[command(mut_arg("shard", |shard| shard.help(SHARD_HELP).conflicts_with_all(["paths", "fail_on", "explain"])))]
pub struct Args {
    #[command(flatten)]
    scan: ScanArgs,
    #[command(flatten)]
    thresholds: ThresholdArgs,
    #[command(flatten)]
    model: ModelArgs,
    /// How overlaps are found: auto, exact or hnsw [default: auto]
    #[arg(long, value_name = "WAY")]
    index: Option<OverlapIndex>,
    /// Compare just two skills, each an id in the store or a folder
    #[arg(long, num_args = 2, value_names = ["A", "B"], conflicts_with_all = ["paths", "fail_on"], action = clap::ArgAction::Set)]
    explain: Vec<String>,
}

impl Args {
    pub fn checked_paths(&self) -> Vec<PathBuf> {
        let mut paths = audit::checked_paths(&self.scan.paths);
        paths.extend(self.explain.iter().map(PathBuf::from));
        paths
    }
}

pub fn run(mut args: Args, context: &Context) -> Result<Reply> {
    let (fail_on, shard) = (FailOn(std::mem::take(&mut args.scan.checks.fail_on)), args.scan.shard.take());
    let wants_scan = args.scan != ScanArgs::default();
    if wants_scan && (shard.is_some() || !args.explain.is_empty()) {
        return Err(Error::usage("--shard and --explain publish no scan, so they take none of its flags"));
    }
    if let [a, b] = &args.explain[..] {
        return explain(&args, [a, b], context);
    }
    if let Some(other) = fail_on.0.iter().find(|condition| condition.needs_history()) {
        return Err(Error::usage(format!("--fail-on {other} compares two runs. Give it to `catalog diff`")));
    }
    let model = args.model.resolve(context)?;
    let settings = settings(context, &args.thresholds, args.index);
    if let Some(shard) = shard {
        return run_share(context, settings, shard, model);
    }
    let (store, is_damaged) = match wants_scan {
        true => audit::scan(&args.scan, context).map(|(store, scan, _)| (store, scan.damaged_folders > 0))?,
        // So that a mistyped --store makes no new one.
        false => (context.open_store().and_then(|_| context.write_store())?, false),
    };
    let corpus = Corpus::latest(&store)?;
    let summary = find(context, &store, &corpus, settings, model)?;
    let failing = corpus.skills.iter().filter(|skill| fail_on.fails(skill)).count() as u64;
    if failing > 0 {
        context.console.warn(&format!("--fail-on is met by the findings of {}", counted(failing, "skill")));
    }
    let lacks_evidence = is_damaged
        || summary.lacks_evidence(&fail_on)
        || corpus.skills.iter().any(|skill| fail_on.lacks_evidence(skill));
    let status = Status::of_gate(failing > 0 || summary.fails(&fail_on), lacks_evidence);
    context.reply(status, &summary, || summary_text(&summary))
}

/// The whole of `dedupe` on the latest run, with the settings of `catalog.toml`.
pub fn dedupe_latest(context: &Context, store: &StoreWriter) -> Result<DedupeSummary> {
    let model = ModelArgs::default().resolve(context)?;
    find(context, store, &Corpus::latest(store)?, settings(context, &ThresholdArgs::default(), None), model)
}

fn settings(context: &Context, thresholds: &ThresholdArgs, index: Option<OverlapIndex>) -> Settings {
    let config = &context.config.dedupe;
    Settings { thresholds: thresholds.resolve(config), index: index.or(config.index).unwrap_or_default() }
}

fn run_share(
    context: &Context,
    settings: Settings,
    shard: Shard,
    model: Option<ModelSettings>,
) -> Result<Reply> {
    if settings.index == OverlapIndex::Hnsw && model.is_some() {
        return Err(Error::usage("the graph does not split into shards. Give --index exact, or no --shard"));
    }
    let store = context.open_store()?;
    let corpus = Corpus::latest(&store)?;
    let embedder = model.map(|model| Embedder::install(&model, context.console)).transpose()?;
    let share =
        dedupe::run_share(&store, &corpus, settings.thresholds, shard, embedder.as_ref(), context.console)?;
    context.reply(Status::Done, &share, || share_text(&share))
}

fn find(
    context: &Context,
    store: &StoreWriter,
    corpus: &Corpus,
    settings: Settings,
    model: Option<ModelSettings>,
) -> Result<DedupeSummary> {
    let embedder = || model.as_ref().map(|model| Embedder::install(model, context.console));
    let mut summary = dedupe::run(store, corpus, settings, embedder, context.console)?;
    // The cause may name a file in the user's home.
    summary.overlap_error = summary.overlap_error.map(|cause| context.console.tidy(&cause));
    Ok(summary)
}

fn explain(args: &Args, names: [&String; 2], context: &Context) -> Result<Reply> {
    let corpus = context.open_store().and_then(|store| Corpus::latest(&store));
    let party = |name: &String| match &corpus {
        Ok(corpus) if corpus.position(name).is_some() || !Path::new(name).exists() => {
            Party::stored(corpus, corpus.find(name)?)
        }
        Err(cause) if !Path::new(name).exists() => {
            Err(Error::usage(format!("{name} is not a folder, and {cause}")))
        }
        _ => checked_party(context, Path::new(name)),
    };
    let (a, b) = (party(names[0])?, party(names[1])?);
    let embedder = args.model.embedder(context, "overlap was not checked")?;
    let status = Status::of_gate(false, embedder.is_err());
    let thresholds = args.thresholds.resolve(&context.config.dedupe);
    let registry =
        corpus.is_ok().then(|| Registry::of(&context.open_store()?, context.console)).transpose()?;
    let explanation =
        dedupe::explain(&a, &b, thresholds, &registry.unwrap_or_default(), embedder.ok().flatten().as_ref())?;
    context.reply(status, &explanation, || explanation_text(&explanation))
}
