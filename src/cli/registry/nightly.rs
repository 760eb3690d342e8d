//! `catalog nightly`.

use std::num::NonZeroUsize;

use serde::Serialize;

use super::{diff, report, review, sync};
use crate::cli::config::nightly::Optional;
use crate::cli::context::Context;
use crate::cli::reply::{Reply, Status};
use crate::cli::setup::scanner::scanner;
use crate::cli::setup::sources;
use crate::cli::{audit, duplicates, evidence};
use crate::lift::LiftSummary;
use crate::model::{Condition, DedupeSummary, Diff, FailOn, Result};
use crate::nightly::{self, Job, Stage, Timing};
use crate::report::changes;
use crate::report::style::{BOLD, counted};
use crate::sync::Synced;

const EXAMPLES: &str = "\
Examples:
  catalog nightly                                  sync, scan, dedupe, lift, diff and report
  catalog nightly --keep 30 --fail-on rug-pull     keep a month; exit 1 if a skill turned harmful
  catalog nightly --skip sync                      work on the mirror as it is

The sources are listed in catalog.toml; see `catalog sync --help`. A source or a stage that fails
does not stop the others, and the exit code is 3.";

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
    review: Option<crate::review::Summary>,
    diff: Option<Diff>,
    report: Option<String>,
    /// The skills that meet `--fail-on`.
    failed: Vec<String>,
    stages: Vec<Timing>,
}

pub fn run(args: Args, context: &Context) -> Result<Reply> {
    let file = &context.config.nightly;
    let fail_on = &if args.fail_on.is_empty() { file.fail_on.clone() } else { FailOn(args.fail_on) };
    let mut skip: Vec<Stage> = args.skip.as_ref().unwrap_or(&file.skip).iter().map(Optional::stage).collect();
    skip.extend(context.config.review.endpoint.is_none().then_some(Stage::Review));
    let specs =
        if skip.contains(&Stage::Sync) { sources::required(context)? } else { sync::chosen(context, &[])? };
    let mut scanner = scanner(context)?;
    let store = context.write_store()?;
    let has_fresh_advisories = skip.contains(&Stage::Sync) || sync::advisories(context, &store)?;
    if !context.config.sync.advisories.is_empty() {
        scanner.settings.advisories = crate::cli::setup::supply::advisories(context, &[])?.into();
    }
    let job = Job {
        sources: &specs,
        sync: &context.config.sync.settings(),
        scanner: &scanner,
        dedupe: &|| duplicates::dedupe_latest(context, &store),
        lift: &|roots| evidence::lift_stage(context, &store, roots),
        review: &|| review::stage(context, &store, &scanner.checker),
        report: &|| report::write(context, &store),
        skip: &skip,
        fail_on,
        keep: args.keep.or(file.keep),
    };
    let nightly::Night { sources, scan, dedupe, lift, review, comparison, report, stages, is_finished } =
        nightly::run(&store, &job, context.console)?;
    let comparison = comparison.unwrap_or_default();
    let status = diff::alarm_status(context, &comparison.failed, &comparison.gaps)
        .max(Status::of_gate(false, !is_finished || !has_fresh_advisories));
    let night = Night {
        run_id: &scan.run.id,
        sources,
        scan: &scan,
        dedupe,
        lift,
        review,
        diff: comparison.diff,
        report: report.map(|path| context.console.shown(&path)),
        failed: comparison.failed,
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
        ("Second opinion", night.review.as_ref().map(review::text)),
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
