//! `catalog library promote`.

use std::path::PathBuf;

use super::libraries::{Libraries, comparer};
use crate::cli::context::Context;
use crate::cli::reply::{Reply, Status};
use crate::library::{Evidence, Stage};
use crate::lift::{read_scores, stored_scores};
use crate::model::{CheckStatus, Result};
use crate::report::style::{BAD, Cell, GOOD, WARN, columns};
use crate::text::inert_line;

const EXAMPLES: &str = "\
Examples:
  catalog library promote my-skill                    to review: validates, and has no copy
  catalog library promote my-skill --scores trials/   to verified: lift is shown too

Exit codes: 0 promoted; 1 the evidence is against it; 3 evidence is missing";

/// Move a skill from experimental to review to verified, on evidence about its digest
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The skill's name, or its path in the library
    name: String,
    /// review or verified [default: the next stage]
    #[arg(long, value_name = "STAGE")]
    to: Option<Stage>,
    /// Evaluation results, in any form that `lift` reads [default: the store's]
    #[arg(long, value_name = "FILE")]
    scores: Vec<PathBuf>,
}

pub fn run(args: Args, libraries: &Libraries, context: &Context) -> Result<Reply> {
    let library = libraries.holding(&args.name, context)?;
    let entry = library.require(&args.name)?;
    let scores = if args.scores.is_empty() {
        let with_digests = |store| stored_scores(&store, |score| score.skill_digest.is_some());
        context.store_if_any()?.map(with_digests).transpose()?.unwrap_or_default()
    } else {
        read_scores(&args.scores, None, context.console)?
    };
    let evidence = Evidence {
        scanner: &libraries.scanner(context)?,
        comparer: &comparer(None, context)?,
        scores: &scores,
    };
    let promotion = library.writer(context.console)?.promote(&entry, args.to, &evidence)?;
    let any = |status| promotion.checks.iter().any(|check| check.status == status);
    context.reply(Status::of_gate(any(CheckStatus::Failed), any(CheckStatus::Incomplete)), &promotion, || {
        let rows = promotion.checks.iter().map(|found| {
            let (word, style) = match found.status {
                CheckStatus::Passed => ("passed", GOOD),
                CheckStatus::Failed => ("failed", BAD),
                CheckStatus::Incomplete | CheckStatus::Skipped => ("missing", WARN),
            };
            vec![Cell::text(word).styled(style), Cell::text(found.check), Cell::text(&found.reason)]
        });
        let (from, to) = (promotion.from, promotion.to);
        let outcome = if promotion.promoted {
            format!("moves from {from} to {to}")
        } else {
            format!("stays at {from}")
        };
        format!(
            "{}{} {outcome} ({})\n",
            columns(&rows.collect::<Vec<_>>()),
            inert_line(&promotion.name),
            promotion.digest
        )
    })
}
