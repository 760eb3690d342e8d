//! `catalog show`.

use crate::cli::context::Context;
use crate::cli::reply::{Reply, Status};
use crate::cli::setup::alarms;
use crate::model::{Dossier, Result};
use crate::report::duplicates::{Triaged, dossier_text};
use crate::search::dossier;
use crate::triage::Rulings;

const EXAMPLES: &str = "\
Examples:
  catalog show hub/skills/pdf
  catalog show pdf --format json      a name will do, if only one skill has it";

/// Show all that the store knows of one skill: alarms, findings, duplicates, lift and history
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// SOURCE/PATH, as `search` prints it
    skill_id: String,
}

#[derive(serde::Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    dossier: &'a Dossier,
    #[serde(flatten)]
    triaged: &'a Triaged<'a>,
}

pub fn run(args: &Args, context: &Context) -> Result<Reply> {
    let store = context.open_store()?;
    let dossier = dossier(&store, &args.skill_id)?;
    let ((queue, _), rulings) = (alarms::queue(context, &store)?, Rulings::latest(Some(&store))?);
    let (skill, findings) = (&dossier.report.skill, dossier.report.findings.iter());
    let triaged = Triaged {
        alarms: queue.alarms_of(&skill.skill_id),
        decision: rulings.decision(&skill.skill_id),
        decisions: queue.decisions_on(&skill.skill_id, &skill.digest),
        accepted: findings.filter(|found| rulings.accepts(found)).map(|found| &found.fingerprint).collect(),
    };
    context.reply(Status::Done, &Json { dossier: &dossier, triaged: &triaged }, || {
        dossier_text(&dossier, &triaged)
    })
}
