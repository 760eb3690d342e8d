//! `catalog show`.

use crate::cli::context::Context;
use crate::cli::reply::{Reply, Status};
use crate::cli::setup::alarms;
use crate::model::{Result, SkillReport};
use crate::report::duplicates::{Triaged, dossier_text, package_text};
use crate::search::{dossier, package};
use crate::triage::Rulings;

const EXAMPLES: &str = "\
Examples:
  catalog show hub/skills/pdf
  catalog show pdf --format json      a name will do, if only one skill has it";

/// Show all that the store knows of one skill or package: alarms, findings, duplicates, lift and history
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// SOURCE/PATH, as `search` prints it
    skill_id: String,
}

#[derive(serde::Serialize)]
struct Json<'a, T> {
    #[serde(flatten)]
    shown: T,
    #[serde(flatten)]
    triaged: &'a Triaged<'a>,
}

pub fn run(args: &Args, context: &Context) -> Result<Reply> {
    let store = context.open_store()?;
    let (dossier, package) = (dossier(&store, &args.skill_id), package(&store, &args.skill_id)?);
    // An id beats a name, and a skill beats a package.
    let package = package.filter(|(_, report)| match &dossier {
        Ok(dossier) => {
            report.package.package_id == args.skill_id && dossier.report.skill.skill_id != args.skill_id
        }
        Err(_) => true,
    });
    let reply = |report: &SkillReport, shown: serde_json::Value, text: &dyn Fn(&Triaged) -> String| {
        let ((queue, _), rulings) = (alarms::queue(context, &store)?, Rulings::latest(Some(&store))?);
        let (skill, findings) = (&report.skill, report.findings.iter());
        let triaged = Triaged {
            alarms: queue.alarms_of(&skill.skill_id),
            decision: rulings.decision(&skill.skill_id),
            decisions: queue.decisions_on(&skill.skill_id, &skill.digest),
            accepted: findings
                .filter(|found| rulings.accepts(found))
                .map(|found| &found.fingerprint)
                .collect(),
        };
        context.reply(Status::Done, &Json { shown, triaged: &triaged }, || text(&triaged))
    };
    if let Some((run_id, report)) = package {
        let mut shown = serde_json::json!(report);
        shown["run_id"] = run_id.as_str().into();
        return reply(&report.as_skill(), shown, &|triaged| package_text(&report, &run_id, triaged));
    }
    let dossier = dossier?;
    reply(&dossier.report, serde_json::json!(dossier), &|triaged| dossier_text(&dossier, triaged))
}
