//! `catalog eval run`.

use std::path::PathBuf;

use serde::Serialize;

use super::bench_args::{BenchArgs, warn_of_ungraded};
use super::session::{OutArgs, admit};
use crate::cli::context::Context;
use crate::cli::evidence::lift_settings;
use crate::cli::reply::{Reply, Status};
use crate::eval::cases::Trigger;
use crate::eval::{Budget, Pairing, SkillText, Tally, run_paired};
use crate::lift;
use crate::model::{Error, LiftRow, Observer, Result};
use crate::report::style::{BOLD, counted};
use crate::text::inert_line;

const EXAMPLES: &str = "\
Examples:
  catalog eval run my-skill/ --endpoint http://127.0.0.1:8080/v1 --attempts 3
  catalog eval run my-skill/ --agent claude-code --jobs 4
  catalog eval run my-skill/ --agent-command './my-agent {prompt}' --match-expected

The same command resumes a run that was cut short. `catalog lift DIR` imports the scores.
Exit codes: 0 all trials scored; 1 the skill is dangerous; 2 wrong usage; 3 some trials have no score";

/// Run each case with and without the skill, in a sandbox, and score both
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The skill's folder
    pub skill: PathBuf,
    /// Trials of each case in each arm
    #[arg(long, short = 'n', value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=1000))]
    attempts: u32,
    /// The cases, as JSON, JSON Lines or YAML [default: the skill's evals/evals.json]
    #[arg(long, value_name = "FILE")]
    cases: Option<PathBuf>,
    #[command(flatten)]
    out: OutArgs,
    #[command(flatten)]
    bench: BenchArgs,
}

#[derive(Serialize)]
struct Summary<'a> {
    evaluation_id: &'a str,
    skill: &'a str,
    skill_digest: &'a str,
    agent: &'a str,
    sandbox: &'a str,
    out: String,
    cases: usize,
    attempts: u32,
    #[serde(flatten)]
    tally: Tally,
    lift: Vec<LiftRow>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Reply> {
        let subject = match admit(context, &SkillText::read(&self.skill)?)? {
            Ok(subject) => subject,
            Err(refusal) => return Ok(refusal),
        };
        let cases = subject.cases(self.cases.as_deref())?.ok_or_else(|| {
            Error::usage(format!(
                "{0}: has no evals/evals.json; `catalog eval init {0}` writes one",
                self.skill.display()
            ))
        })?;
        let by_skill = lift::Settings { by: vec![lift::GroupBy::Skill], ..lift_settings(context)? };
        let endpoint = self.bench.endpoint.resolve(context)?;
        let bench = self.bench.resolve(context, endpoint.as_ref(), &Budget::default())?;
        warn_of_ungraded(context, &bench, &cases);
        if cases.iter().all(|case| case.trigger != Trigger::Expected) {
            context.console.warn(&format!("no case has `{}` as its expected_skill", subject.text.name));
        }
        let fingerprint = bench.fingerprint(&subject.digest, &cases, "")?;
        let journal = self.out.open(context, &subject.text, bench.agent.name(), fingerprint)?;
        let out = context.console.shown(journal.dir());
        context
            .console
            .note(&format!("running {} trials into {out}", cases.len() * 2 * self.attempts as usize));

        let (baseline, with_skill) = (("baseline", None), ("with_skill", &subject));
        let pairing = Pairing { baseline, with_skill, cases: &cases, attempts: self.attempts };
        let (scores, tally) = run_paired(&bench, &pairing, &journal, context.console)?;
        lift::write_scores_file(&journal.dir().join(lift::SCORES_FILE), &scores)?;
        tally.warn_of_errors(context.console);

        let status = if tally.is_whole() { Status::Done } else { Status::Unfinished };
        let summary = Summary {
            evaluation_id: journal.evaluation_id(),
            skill: &subject.text.name,
            skill_digest: &subject.digest,
            agent: bench.agent.name(),
            sandbox: bench.sandbox.name(),
            out,
            cases: cases.len(),
            attempts: self.attempts,
            tally,
            lift: lift::summarise_rows(&scores, &by_skill)?,
        };
        context.reply(status, &summary, || summary.to_text())
    }
}

impl Summary<'_> {
    fn to_text(&self) -> String {
        let Tally { trials, completed, timed_out, failed, not_started, ungraded, resumed, .. } = self.tally;
        let notes = [
            (resumed, "from an earlier start"),
            (timed_out, "timed out"),
            (failed, "failed"),
            (not_started, "not started"),
            (ungraded, "not graded"),
        ];
        let notes: String = notes
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!(", {count} {what}"))
            .collect();
        let next = match failed + not_started {
            0 => "",
            _ => "The same command tries the failed trials again.\n",
        };
        format!(
            "{BOLD}{}{BOLD:#} with {}: {}, {}\n{completed} of {trials} trials completed{notes}\n\n{}\n{next}\
             To keep the scores in the store: catalog lift {}\n",
            inert_line(self.skill),
            inert_line(self.agent),
            counted(self.cases as u64, "case"),
            counted(self.attempts.into(), "attempt"),
            crate::report::lift::forest_text(&self.lift),
            self.out
        )
    }
}
