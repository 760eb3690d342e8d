//! `catalog library curate`.

use std::fmt::Write;

use super::libraries::{Libraries, Within, comparer, loaded_unseen};
use crate::cli::config::dedupe::Threshold;
use crate::cli::context::Context;
use crate::cli::reply::{Reply, Status};
use crate::library::{CurateSettings, Owner, Plan, Transition};
use crate::model::{Error, Result};
use crate::report::style::{BOLD, Cell, DIM, columns, counted, thousands};
use crate::text::inert_line;

const EXAMPLES: &str = "\
Examples:
  catalog library curate                        print the plan
  catalog library curate --apply                carry it out
  catalog library curate --archive-days 180 --include installed";
const STALE_DAYS: u32 = 30;
const ARCHIVE_DAYS: u32 = 90;
const MOST_DEAD_LINKS: usize = 20;

/// Plan which unused skills to archive and which duplicates to merge; never deletes
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Mark and archive as planned. Merges stay proposals
    #[arg(long)]
    apply: bool,
    /// Days unused before a skill is stale [default: 30]
    #[arg(long, value_name = "N")]
    stale_days: Option<u32>,
    /// Days unused before a skill is archived [default: 90]
    #[arg(long, value_name = "N")]
    archive_days: Option<u32>,
    /// Also curate these: bundled, installed, user
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    include: Option<Vec<Owner>>,
    /// How alike two skills must be to count as duplicates [default: 0.9]
    #[arg(long, allow_negative_numbers = true, value_name = "T")]
    threshold: Option<Threshold>,
}

pub fn run(args: Args, libraries: &Libraries, context: &Context) -> Result<Reply> {
    let config = &context.config.library;
    let stale_days = args.stale_days.or(config.stale_days);
    let archive_days = args.archive_days.or(config.archive_days).unwrap_or(ARCHIVE_DAYS);
    if let Some(days) = stale_days.filter(|days| *days > archive_days) {
        return Err(Error::usage(format!(
            "--stale-days ({days}) must not be above --archive-days ({archive_days})"
        )));
    }
    let include = args.include.unwrap_or_else(|| config.include.clone());
    let stale_days = stale_days.unwrap_or(STALE_DAYS);
    let settings = CurateSettings { stale_days, archive_days, include, loaded_unseen: loaded_unseen()? };
    let (comparer, scanner) = (comparer(args.threshold, context)?, libraries.scanner(context)?);
    let mut plans = Vec::new();
    for library in libraries.all(context)? {
        if args.apply {
            library.settle(context.console)?;
        }
        let mut plan = library.plan(&settings, &comparer, &scanner, context.console)?;
        if args.apply && !plan.actions.is_empty() {
            library.writer(context.console)?.apply(&mut plan, &settings)?;
        }
        plans.push(Within::new(&library, plan, context));
    }
    let is_undone = |plan: &Plan| args.apply && plan.actions.iter().any(|action| !action.done);
    let status =
        Status::of_gate(false, plans.iter().any(|plan| !plan.item.usage_readable || is_undone(&plan.item)));
    context.reply(status, &serde_json::json!({ "applied": args.apply, "plans": plans }), || {
        let mut text: String = plans.iter().map(describe).collect();
        if !args.apply && plans.iter().any(|plan| !plan.item.actions.is_empty()) {
            text += "Nothing was changed. --apply marks and archives as planned.\n";
        }
        text
    })
}

fn describe(Within { library, item: plan }: &Within<Plan>) -> String {
    let mut text = format!("{BOLD}{}{BOLD:#}\n", inert_line(library));
    let mut rows = Vec::new();
    let mut row = |verb: &str, subject: &str, note: String| {
        rows.push(vec![Cell::text(verb), Cell::text(subject), Cell::text(note).styled(DIM)]);
    };
    for planned in &plan.actions {
        let verb = match (planned.action, planned.done) {
            (Transition::Archive, true) => "archived",
            (Transition::Stale, false) => "mark stale",
            (Transition::Stale, true) => "marked stale",
            (Transition::Reactivate, true) => "reactivated",
            (action, false) => action.as_str(),
        };
        row(verb, &planned.path, format!("last used {} ago", counted(planned.idle_days as u64, "day")));
    }
    for planned in &plan.proposed {
        let days = counted(planned.idle_days as u64, "day");
        row("archive?", &planned.path, format!("last seen {days} ago, but its agent records no use"));
    }
    let duplicates = &plan.duplicates;
    for merge in &duplicates.merges {
        let loses = if merge.would_lose.is_empty() { "no file".into() } else { merge.would_lose.join(", ") };
        let saves = counted(merge.tokens_saved as u64, "token");
        row(
            "merge?",
            &merge.drop,
            format!("a copy ({:.2}); keep {}; saves {saves}; loses {loses}", merge.similarity, merge.keep),
        );
    }
    for overlap in &duplicates.overlaps {
        row(
            "overlap",
            &overlap.skills[1],
            format!("competes with {} ({:.2})", overlap.skills[0], overlap.cosine),
        );
    }
    for link in duplicates.dead_links.iter().take(MOST_DEAD_LINKS) {
        row("dead link", &link.skill, format!("{}: {}", link.place, link.message));
    }
    if duplicates.dead_links.len() > MOST_DEAD_LINKS {
        row(
            "",
            "",
            format!(
                "and {} more dead links; --format json has all",
                duplicates.dead_links.len() - MOST_DEAD_LINKS
            ),
        );
    }
    text += &if rows.is_empty() { "  Nothing to do.\n".into() } else { columns(&rows) };

    let archived = plan.actions.iter().filter(|planned| planned.action == Transition::Archive);
    let by_archiving: i64 = archived.map(|planned| planned.listing_tokens).sum();
    let by_merging: i64 = duplicates.merges.iter().map(|merge| merge.listing_tokens_saved).sum();
    if by_archiving + by_merging > 0 {
        let [archiving, merging] = [by_archiving, by_merging].map(|tokens| thousands(tokens as u64));
        let _ = writeln!(
            text,
            "Tokens saved in every conversation: {archiving} by archiving, {merging} by merging."
        );
    }
    if !plan.proposed.is_empty() {
        text += "If you no longer use one marked `archive?`, `catalog library remove` archives it.\n";
    }
    if !duplicates.merges.is_empty() {
        text += "To accept a merge, archive the copy with `catalog library remove`.\n";
    }
    if !plan.left_alone.is_empty() {
        let reasons: Vec<_> =
            plan.left_alone.iter().map(|(why, count)| format!("{} {why}", thousands(*count))).collect();
        let _ = writeln!(text, "Left alone: {}.", reasons.join(", "));
    }
    text
}
