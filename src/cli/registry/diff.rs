//! `catalog diff`.

use serde::Serialize;

use crate::cli::context::Context;
use crate::cli::reply::{Reply, Status};
use crate::cli::setup::alarms;
use crate::diff::{self, Previous};
use crate::model::{Condition, Diff, Error, FailOn, Observer, Result};
use crate::report::changes;
use crate::triage::Watch;

const EXAMPLES: &str = "\
Examples:
  catalog diff                          the latest run against the one before
  catalog diff 20270101 20270108        two runs, by the start of their ids
  catalog diff --fail-on rug-pull       exit 1 if a skill turned harmful";
const MOST_GAPS_NAMED: usize = 5;

/// Say what changed between two runs, rug pulls first
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The earlier run: its id, or the start of it [default: the run before RUN_B]
    run_a: Option<String>,
    /// The later run
    #[arg(default_value = "latest")]
    run_b: String,
    /// Exit 1 if a new or edited skill meets any of these: rug-pull, dangerous, caution, invalid,
    /// a severity, copy, overlap, tampered. Or open-alarm: any `act` alarm has no decision
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    fail_on: Vec<Condition>,
    /// List every change and every finding, however many
    #[arg(long)]
    all: bool,
}

#[derive(Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    diff: &'a Diff,
    failed: &'a [String],
}

pub fn run(args: Args, context: &Context) -> Result<Reply> {
    let store = context.open_store()?;
    let later = diff::find_run(&store, &args.run_b)?;
    let Previous { run: earlier, passed_over } = match &args.run_a {
        Some(name) => Previous { run: Some(diff::find_run(&store, name)?), passed_over: Vec::new() },
        None => diff::previous_run(&store, &later)?,
    };
    let earlier = earlier.ok_or_else(|| match passed_over.first() {
        Some(id) => Error::unfinished(format!("run {id} is damaged, and no earlier run can be read")),
        None => Error::usage(
            "the store has only one run, so there is nothing to compare it with. Scan again later",
        ),
    })?;
    let mut diff = diff::compare(&store, &earlier, &later, None)?;
    diff.unreadable_runs.extend(passed_over);
    for id in &diff.unreadable_runs {
        context.console.warn(&format!("run {id} is damaged, so what only it saw is not compared"));
    }
    if diff.sources.is_empty() {
        context.console.warn("the two runs have no source in common. Give a source one name with NAME=PATH");
    }
    // Asking about another span must not replace what a night recorded.
    if diff::recorded_rows(&store, &later).is_none()
        && earlier.id < later.id
        && let Err(error) = context.write_store().and_then(|writer| diff::record(&writer, &later, &diff))
    {
        context.console.warn(&format!("the rows were not kept under changes/: {error}"));
    }
    let fail_on = FailOn(args.fail_on);
    let mut watch = Watch::new(&store, &later, &fail_on)?;
    watch.watch_changes(&mut diff);
    if fail_on.has(Condition::OpenAlarm) {
        let (queue, is_current) = alarms::queue(context, &store)?;
        watch.watch_alarms(is_current.then_some(&queue));
    }
    if diff.sources.is_empty() && !fail_on.0.is_empty() {
        watch.gaps.push("the two runs have no source in common".into());
    }
    let status = alarm_status(context, &watch.failed, &watch.gaps);
    context.reply(
        status.max(Status::of_gate(false, !diff.unreadable_runs.is_empty())),
        &Json { diff: &diff, failed: &watch.failed },
        || changes::text(&diff, args.all) + &changes::failed_text(&watch.failed),
    )
}

/// The exit status for `--fail-on`. Warns of missing evidence.
pub fn alarm_status(context: &Context, failed: &[String], gaps: &[String]) -> Status {
    for gap in gaps.iter().take(MOST_GAPS_NAMED) {
        context.console.warn(&format!("--fail-on cannot pass: {gap}"));
    }
    Status::of_gate(!failed.is_empty(), !gaps.is_empty())
}
