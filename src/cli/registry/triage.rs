//! `catalog triage`.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde_json::json;

use crate::cli::context::Context;
use crate::cli::reply::{Reply, Status};
use crate::cli::setup::alarms::known_hosts;
use crate::model::{AlarmRow, Condition, DecisionKind, Error, Observer, Result};
use crate::report::alarms::{self, ShownAlarm};
use crate::report::style::BOLD;
use crate::text::inert_line;
use crate::triage::{Order, catch_up, decide};

const EXAMPLES: &str = "\
Examples:
  catalog triage                                   the open alarms, the most urgent first
  catalog triage accept hub/deploy --by ana --reason 'our own host' --until 2031-06-30
  catalog triage block hub/notes-pro --by ana --reason 'steals SSH keys'
  catalog triage list --fail-on open-alarm         exit 1 while an `act` alarm has no decision";

/// List the open alarms, and accept, block or reopen a skill
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the open alarms
    List(ListArgs),
    /// Accept a skill as it is now. A new serious finding opens its alarm again
    Accept(DecisionArgs),
    /// Keep a skill out of searches and libraries, however it is edited
    Block(DecisionArgs),
    /// Withdraw the decisions on a skill
    Reopen(DecisionArgs),
}

#[derive(Default, clap::Args)]
struct ListArgs {
    /// Also those that are decided or gone, and every decision
    #[arg(long)]
    all: bool,
    /// Exit 1 if an `act` alarm has no decision
    #[arg(long, value_name = "CONDITION", value_parser = [Condition::OpenAlarm.as_str()], ignore_case = true)]
    fail_on: Option<String>,
}

#[derive(clap::Args)]
struct DecisionArgs {
    /// The id of a skill, a package or an alarm
    skill_id: String,
    /// Who decides
    #[arg(long, value_name = "NAME", value_parser = filled)]
    by: String,
    /// Why
    #[arg(long, value_name = "TEXT", value_parser = filled)]
    reason: String,
    /// The last day (UTC) on which it holds, as YYYY-MM-DD, or a time such as 2031-06-30T12:00Z
    #[arg(long, value_name = "DATE", value_parser = expiry)]
    until: Option<Timestamp>,
    /// Decide this finding alone; `catalog show` prints the fingerprints
    #[arg(long, value_name = "FINGERPRINT")]
    finding: Option<String>,
}

fn filled(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty()).ok_or("it is blank")
}

fn expiry(text: &str) -> Result<Timestamp, &'static str> {
    let text = text.trim();
    let in_utc = || {
        let time = match text.contains(':') {
            true => text.parse().ok()?,
            false => text.replace(['/', '.'], "-").parse::<Date>().ok()?.at(23, 59, 59, 0),
        };
        TimeZone::UTC.to_timestamp(time).ok()
    };
    text.parse().ok().or_else(in_utc).ok_or("give a date as YYYY-MM-DD, or a time such as 2031-06-30T12:00Z")
}

pub fn run(args: Args, context: &Context) -> Result<Reply> {
    match args.command.unwrap_or_else(|| Command::List(ListArgs::default())) {
        Command::List(args) => list(&args, context),
        Command::Accept(args) => record(DecisionKind::Accept, &args, context),
        Command::Block(args) => record(DecisionKind::Block, &args, context),
        Command::Reopen(args) => record(DecisionKind::Reopen, &args, context),
    }
}

fn shown(alarms: &[&AlarmRow]) -> Vec<ShownAlarm> {
    alarms.iter().map(|alarm| ShownAlarm::from(*alarm)).collect()
}

fn list(args: &ListArgs, context: &Context) -> Result<Reply> {
    let store = context.open_store()?;
    store.require_latest()?;
    let (queue, is_current) = crate::cli::setup::alarms::queue(context, &store)?;
    let listed: Vec<&AlarmRow> = queue.alarms.iter().filter(|alarm| args.all || alarm.is_open()).collect();
    let decisions = if args.all { queue.decisions() } else { &[] };
    let status = Status::of_gate(args.fail_on.is_some() && !queue.skills_to_act_on().is_empty(), !is_current);
    context.reply(status, &json!({ "alarms": shown(&listed), "decisions": decisions }), || {
        let mut text = alarms::text(&listed, usize::MAX);
        for row in decisions {
            let line =
                format!("{}  {}  {}", row.decided_at.strftime("%Y-%m-%d %H:%M"), row.skill_id, row.summary());
            text += &format!("{}\n", inert_line(&line));
        }
        text + &format!("{BOLD}{}{BOLD:#}\n", alarms::tally(queue.open(), "open alarm"))
    })
}

fn record(decision: DecisionKind, args: &DecisionArgs, context: &Context) -> Result<Reply> {
    if decision == DecisionKind::Reopen && args.until.is_some() {
        return Err(Error::usage("--until is for `accept` and `block`: a reopened alarm stays open"));
    }
    let store = context.open_store()?;
    catch_up(&store, None, &known_hosts(context)?)?;
    let DecisionArgs { skill_id, by, reason, until, finding } = args;
    let order = Order { decision, target: skill_id, by, reason, until: *until, finding: finding.as_deref() };
    let (row, alarms) = decide(&store, &order)?;
    if row.has_expired(row.decided_at) {
        context.console.warn("--until has already passed, so this decision closes nothing");
    }
    let alarms: Vec<&AlarmRow> = alarms.iter().collect();
    context.reply(Status::Done, &json!({ "decision": row, "alarms": shown(&alarms) }), || {
        let line = format!("{} is {}", row.skill_id, row.summary());
        format!("{}\n{}", inert_line(&line), alarms::text(&alarms, usize::MAX))
    })
}
