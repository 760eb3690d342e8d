//! `catalog nightly`.

use std::num::NonZeroUsize;

use serde::Serialize;

use super::stages::{Stage, Stages, Timing};
use super::{diff, report, sources, sync};
use crate::cli::{Context, Reply, Status, audit, duplicates, evidence};
use crate::lift::LiftSummary;
use crate::model::{Condition, DedupeSummary, Diff, FailOn, Result};
use crate::nightly::{baseline, compare, set_baseline};
use crate::report::changes;
use crate::report::style::{BOLD, counted};
use crate::sync::{Synced, sync_all};

const EXAMPLES: &str = "\
Examples:
  catalog nightly                                  sync, scan, dedupe, lift, diff and report
  catalog nightly --keep 30 --fail-on rug-pull     keep a month; exit 1 if a skill turned harmful
  catalog nightly --skip sync                      work on the mirror as it is

The sources are listed in catalog.toml; see `catalog sync --help`. A source or a stage that fails
does not stop the others, and the exit code is 3.";

#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NightlyConfig {
    keep: Option<NonZeroUsize>,
    fail_on: FailOn,
    skip: Vec<Optional>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
enum Optional {
    Sync,
    Dedupe,
    Lift,
    Report,
}

/// Do the whole night's job: sync, scan, dedupe, lift, diff and report
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Remove all but the newest N runs afterwards [default: keep all]
    #[arg(long, value_name = "N")]
    keep: Option<NonZeroUsize>,
    /// Exit 1 if a skill that is new or edited since the last night meets any of these: rug-pull,
    /// dangerous, caution, invalid, a severity, copy, overlap, tampered
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    fail_on: Vec<Condition>,
    /// Stages to leave out
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    skip: Option<Vec<Optional>>,
}

/// A stage that was skipped, or that failed, is null.
#[derive(Serialize)]
struct Night<'a> {
    run_id: &'a str,
    sources: Option<Vec<Synced>>,
    scan: &'a crate::scan::ScanSummary,
    dedupe: Option<DedupeSummary>,
    lift: Option<LiftSummary>,
    diff: Option<Diff>,
    report: Option<String>,
    /// The skills that meet `--fail-on`.
    failed: Vec<String>,
    stages: Vec<Timing>,
}

pub fn run(args: Args, context: &Context) -> Result<Reply> {
    let file = &context.config.nightly;
    let fail_on = &if args.fail_on.is_empty() { file.fail_on.clone() } else { FailOn(args.fail_on) };
    let wants = |stage| !args.skip.as_ref().unwrap_or(&file.skip).contains(&stage);
    let specs = if wants(Optional::Sync) { sync::chosen(context, &[])? } else { sources::required(context)? };
    // A wrong policy should be refused now, not after hours of syncing.
    audit::scanner(context)?;
    let store = context.write_store()?;
    let before = baseline(&store)?;
    let mut stages = Stages::new(context.console);

    let settings = sources::settings(context);
    let synced = wants(Optional::Sync)
        .then(|| stages.require(Stage::Sync, || sync_all(&store, &specs, &settings, context.console)))
        .transpose()?;
    let (scan, roots) = stages.require(Stage::Scan, || {
        let sources = sources::mirrored_sources(context, &store)?;
        let roots: Vec<_> = sources.iter().map(|source| (source.name.clone(), source.root.clone())).collect();
        Ok((audit::scan_sources(context, &store, &sources)?, roots))
    })?;
    let dedupe =
        stages.attempt(wants(Optional::Dedupe), Stage::Dedupe, || duplicates::dedupe_latest(context, &store));
    let lift =
        stages.attempt(wants(Optional::Lift), Stage::Lift, || evidence::lift_stage(context, &store, &roots));
    let compared = stages.attempt(true, Stage::Diff, || compare(&store, before.as_ref(), &scan.run, fail_on));
    let page = stages.attempt(wants(Optional::Report), Stage::Report, || report::write(context, &store));

    if compared.is_some()
        && let Err(error) = set_baseline(&store, &scan.run)
    {
        stages.fail(Stage::Diff, &error);
    }
    if let Some(keep) = args.keep.or(file.keep) {
        stages.attempt(true, Stage::Prune, || super::prune(context, &store, keep));
    }
    let gate = compared.as_ref().map_or(Status::Unfinished, |(_, alarm)| diff::alarm_status(context, alarm));
    let gate = gate.max(Status::of_gate(false, dedupe.as_ref().is_some_and(DedupeSummary::is_unfinished)));
    let (diff, failed) = compared.map(|(diff, alarm)| (diff, alarm.failed)).unwrap_or_default();
    let status = stages.status().max(gate).max(synced.as_deref().map_or(Status::Done, sync::status));
    let report = page.map(|path| context.console.shown(&path));
    let stages = stages.into_timings();
    let night = Night {
        run_id: &scan.run.id,
        sources: synced,
        scan: &scan,
        dedupe,
        lift,
        diff,
        report,
        failed,
        stages,
    };
    context.reply(status, &night, || text(context, &night))
}

fn text(context: &Context, night: &Night) -> String {
    let first_night = || "There is no earlier night to compare with.\n".to_owned();
    let has_compared = night.stages.iter().any(|timing| timing.stage == Stage::Diff && timing.finished);
    let scores = |lift: &LiftSummary| counted(lift.stored_rows, "score") + " in the store.\n";
    let sections = [
        ("Sources", night.sources.as_deref().map(sync::table)),
        ("Scan", Some(audit::scan_text(context, night.scan))),
        ("Duplicates", night.dedupe.as_ref().map(crate::report::duplicates::summary_text)),
        ("Lift", night.lift.as_ref().map(scores)),
        (
            "Changes",
            has_compared
                .then(|| night.diff.as_ref().map_or_else(first_night, |diff| changes::text(diff, false))),
        ),
    ];
    let mut text = String::new();
    for (title, body) in sections {
        text.extend(body.map(|body| format!("{BOLD}{title}{BOLD:#}\n{}\n\n", body.trim_end())));
    }
    text += &changes::failed_text(&night.failed);
    text.extend(night.report.as_ref().map(|path| format!("Read {path}\n")));
    text
}
