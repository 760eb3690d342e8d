//! `catalog show`.

use crate::cli::context::Context;
use crate::cli::reply::{Reply, Status};
use crate::model::Result;
use crate::report::duplicates::dossier_text;
use crate::search::dossier;

const EXAMPLES: &str = "\
Examples:
  catalog show hub/skills/pdf
  catalog show pdf --format json      a name will do, if only one skill has it";

/// Show all that the store knows of one skill: findings, duplicates, lift and history
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// SOURCE/PATH, as `search` prints it
    skill_id: String,
}

pub fn run(args: &Args, context: &Context) -> Result<Reply> {
    let dossier = dossier(&context.open_store()?, &args.skill_id)?;
    context.reply(Status::Done, &dossier, || dossier_text(&dossier))
}
