//! `catalog nightly`.

use std::num::NonZeroUsize;
use std::time::Duration;

use serde::Serialize;

use super::{diff, report, review, sync};
use crate::cli::config::nightly::Optional;
use crate::cli::context::Context;
use crate::cli::environment::variable;
use crate::cli::reply::{Reply, Status};
use crate::cli::setup::alarms::known_hosts;
use crate::cli::setup::scanner::scanner;
use crate::cli::setup::sources;
use crate::cli::{audit, duplicates, evidence};
use crate::lift::LiftSummary;
use crate::model::{Condition, DedupeSummary, Diff, Error, FailOn, Result};
use crate::net::{Client, HttpSettings, web_url};
use crate::nightly::{self, Job, Stage, Timing};
use crate::report::alarms::{self, ShownAlarm};
use crate::report::changes;
use crate::report::style::{BOLD, counted};
use crate::sync::Synced;
use crate::triage::{Queue, Webhook, WebhookFormat};

const EXAMPLES: &str = "\
Examples:
  catalog nightly                                  sync, scan, dedupe, lift, diff and report
  catalog nightly --keep 30 --fail-on rug-pull     keep a month; exit 1 if a skill turned harmful
  catalog nightly --skip sync                      work on the mirror as it is

The sources are listed in catalog.toml; see `catalog sync --help`. A source or a stage that fails
does not stop the others, and the exit code is 3.";
const ALARMS_SHOWN: usize = 10;
const WEBHOOK_TIMEOUT: Duration = Duration::from_secs(30);

/// Do the whole night's job: sync, scan, dedupe, lift, diff and report
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Remove all but the newest N runs afterwards [default: keep all]
    #[arg(long, value_name = "N")]
    keep: Option<NonZeroUsize>,
    /// Exit 1 if a skill that is new or edited since the last night meets any of these: rug-pull,
    /// dangerous, caution, invalid, a severity, copy, overlap, tampered. Or open-alarm: any `act` alarm
    /// has no decision
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    fail_on: Vec<Condition>,
    /// Stages to leave out
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    skip: Option<Vec<Optional>>,
    /// Post new alarms here [env: CATALOG_WEBHOOK]
    #[arg(long, value_name = "URL")]
    webhook: Option<String>,
    /// What the webhook takes: json or slack [default: slack for hooks.slack.com, else json]
    #[arg(long, value_name = "FORM")]
    webhook_format: Option<WebhookFormat>,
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
    /// The open ones, tonight's and older.
    alarms: Option<Vec<ShownAlarm>>,
    /// How many of them the webhook was told of.
    notified: Option<u64>,
    report: Option<String>,
    /// The skills that meet `--fail-on`.
    failed: Vec<String>,
    stages: Vec<Timing>,
}

fn webhook(args: &Args, context: &Context) -> Result<Option<Webhook>> {
    let file = &context.config.nightly;
    let Some(url) = args.webhook.clone().or_else(|| variable("CATALOG_WEBHOOK")).or(file.webhook.clone())
    else {
        return Ok(None);
    };
    let url = web_url(&url).map_err(|_| Error::usage("the webhook is not an http or https URL"))?;
    let usual =
        if url.host_str() == Some("hooks.slack.com") { WebhookFormat::Slack } else { WebhookFormat::Json };
    let client =
        Client::new(HttpSettings { timeout: WEBHOOK_TIMEOUT, ..context.config.sync.settings().http });
    Ok(Some(Webhook { url, format: args.webhook_format.or(file.webhook_format).unwrap_or(usual), client }))
}

pub fn run(args: Args, context: &Context) -> Result<Reply> {
    let (webhook, known_hosts) = (webhook(&args, context)?, known_hosts(context)?);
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
        known_hosts: &known_hosts,
        webhook: webhook.as_ref(),
    };
    let nightly::Night {
        sources,
        scan,
        dedupe,
        lift,
        review,
        comparison,
        alarms,
        notified,
        report,
        stages,
        is_finished,
    } = nightly::run(&store, &job, context.console)?;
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
        alarms: alarms.as_ref().map(|queue| queue.open().map(ShownAlarm::from).collect()),
        notified,
        report: report.map(|path| context.console.shown(&path)),
        failed: comparison.failed,
        stages,
    };
    context.reply(status, &night, || text(context, &night, alarms.as_ref()))
}

fn text(context: &Context, night: &Night, queue: Option<&Queue>) -> String {
    let first_night = || "There is no earlier night to compare with.\n".to_owned();
    let has_compared = night.stages.iter().any(|timing| timing.stage == Stage::Diff && timing.finished);
    let scores = |lift: &LiftSummary| counted(lift.stored_rows, "score") + " in the store.\n";
    let open_alarms = |queue: &Queue| {
        alarms::text(&queue.open().collect::<Vec<_>>(), ALARMS_SHOWN)
            + &alarms::tally(queue.open(), "open alarm")
    };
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
        ("Alarms", queue.map(open_alarms)),
    ];
    let mut text = String::new();
    for (title, body) in sections {
        text.extend(body.map(|body| format!("{BOLD}{title}{BOLD:#}\n{}\n\n", body.trim_end())));
    }
    text += &changes::failed_text(&night.failed);
    text.extend(night.report.as_ref().map(|path| format!("Read {path}\n")));
    text
}
