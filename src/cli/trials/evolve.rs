//! `catalog evolve`.

use std::fmt::Write;
use std::path::PathBuf;

use clap::value_parser;
use serde::Serialize;

use super::bench_args::{BenchArgs, endpoint_model};
use super::session::{OutArgs, admit};
use crate::cli::context::Context;
use crate::cli::evidence::{gate_candidate, gate_limits};
use crate::cli::reply::{Reply, Status};
use crate::cli::setup::endpoint::HOW_TO_SET;
use crate::eval::{Budget, SkillText, Subject};
use crate::evolve::{Evolved, Job, Settings, Stop, given_cases, past_requests};
use crate::gate::Judgement;
use crate::model::{Error, Result, ScoreRow};
use crate::report::style::{BOLD, counted};
use crate::text::inert_line;

const EXAMPLES: &str = "\
Examples:
  catalog evolve my-skill/ --endpoint http://127.0.0.1:8080/v1 --generate 60
  catalog evolve my-skill/ --cases golden.jsonl --budget 2000 --test 'make test'
  catalog evolve my-skill/ --transcripts ~/.claude/projects

The skill is never edited. The same command resumes a run that was cut short.
Exit codes: 0 a patch passed the gate; 1 none did; 2 wrong usage; 3 unfinished, or too little evidence";

/// Rewrite a skill from its failures, and propose a patch if it passes the gate on held-out cases
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The skill's folder
    pub skill: PathBuf,
    /// Take cases from this file, not from the skill's evals/ (repeatable)
    #[arg(long, visible_alias = "golden", value_name = "FILE")]
    cases: Vec<PathBuf>,
    /// Add this many cases written by the model
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = value_parser!(u16).range(..=1000))]
    generate: u16,
    /// Add cases from the session logs in this file or folder, with secrets removed (repeatable)
    #[arg(long, value_name = "PATH")]
    transcripts: Vec<PathBuf>,
    /// The most calls in all: a request to the endpoint, or a run of an outside agent, is one
    #[arg(long, value_name = "CALLS", default_value_t = 1000, value_parser = value_parser!(u64).range(1..))]
    budget: u64,
    /// The most rounds of reading failures and rewriting
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = value_parser!(u16).range(1..))]
    rounds: u16,
    /// Training cases in a round
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = value_parser!(u16).range(1..=100))]
    batch: u16,
    /// Trials of each case for each version
    #[arg(long, short = 'n', value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=100))]
    attempts: u32,
    /// Sets the split, the batches and the choice of parents
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The model that writes rewrites and cases [default: the endpoint's model]
    #[arg(long, value_name = "NAME")]
    reflect_model: Option<String>,
    /// A command that the finalist must pass, as for `gate`
    #[arg(long, value_name = "COMMAND")]
    test: Option<String>,
    #[command(flatten)]
    out: OutArgs,
    #[command(flatten)]
    bench: BenchArgs,
}

#[derive(Serialize)]
struct Summary {
    skill: String,
    out: String,
    split: serde_json::Value,
    rounds: usize,
    rewrites_kept: usize,
    front: Vec<usize>,
    stopped_by: Option<Stop>,
    calls: u64,
    budget: u64,
    baseline_validation: Option<f64>,
    candidate_validation: Option<f64>,
    passed: bool,
    gate: Option<Judgement>,
    evidence: Option<String>,
    patch: Option<String>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Reply> {
        let baseline = match admit(context, &SkillText::read(&self.skill)?)? {
            Ok(subject) => subject,
            Err(refusal) => return Ok(refusal),
        };
        let (skill, observer) = (&baseline.text, context.console);
        let cases = given_cases(&baseline, &self.cases)?;
        let requests = past_requests(&self.transcripts, skill, observer)?;
        let endpoint = self.bench.endpoint.resolve(context)?;
        let endpoint =
            endpoint.ok_or_else(|| Error::usage(format!("evolving needs a model: {HOW_TO_SET}")))?;
        let budget = Budget::default();
        let bench = self.bench.resolve(context, Some(&endpoint), &budget)?;
        let judge = bench.judge.as_ref().map(|judge| judge.name.as_str());
        let reflector = self.reflect_model.as_deref().or(endpoint_model(&bench.agent)).or(judge);
        let reflector = endpoint.model(reflector, "--reflect-model", &budget)?;

        let Self { seed, batch, attempts, generate, .. } = self;
        let plan = format!("evolve {seed} {batch} {attempts} {generate} {requests:?}");
        let journal =
            self.out.open(context, skill, "evolve", bench.fingerprint(&baseline.digest, &cases, &plan)?)?;
        budget.enforce(self.budget, &journal.dir().join("calls"))?;

        let gate = |candidate: &Subject, scores: &[ScoreRow], test: Option<&str>| {
            gate_candidate(context, baseline.dir(), candidate.dir(), scores, test)
        };
        let most_characters = gate_limits(context).most_characters_after(&skill.skill_md);
        let job = Job {
            baseline: &baseline,
            generate: generate.into(),
            requests: &requests,
            bench: &bench,
            reflector: &reflector,
            journal: &journal,
            screen: &|candidate| Ok(gate(candidate, &[], None)?.objection()),
            judge: &|candidate, scores| gate(candidate, scores, self.test.as_deref()),
            settings: Settings {
                seed,
                rounds: self.rounds.into(),
                batch: batch.into(),
                attempts,
                most_characters,
            },
        };
        let Evolved { split, state, gate, evidence, patch } = job.run(cases, observer)?;
        let status = match &gate {
            Some(judgement) => Status::of_gate(judgement.failed(), judgement.lacks_evidence()),
            None => Status::of_gate(!state.rounds.is_empty(), true),
        };
        let summary = Summary {
            skill: skill.name.clone(),
            out: context.console.shown(journal.dir()),
            split: split.ids(),
            rounds: state.rounds.len(),
            rewrites_kept: state.versions.len().saturating_sub(1),
            front: state.front(),
            stopped_by: state.stop,
            calls: budget.spent(),
            budget: self.budget,
            baseline_validation: state.validation_mean(0),
            candidate_validation: state.finalist.and_then(|index| state.validation_mean(index)),
            passed: patch.is_some(),
            gate,
            evidence: evidence.map(|path| context.console.shown(&path)),
            patch: patch.map(|path| context.console.shown(&path)),
        };
        let folder = if self.skill.is_dir() { &self.skill } else { &skill.dir };
        context.reply(status, &summary, || summary.to_text(&context.console.shown(folder)))
    }
}

impl Summary {
    fn to_text(&self, skill_dir: &str) -> String {
        let ending = match self.stopped_by {
            Some(Stop::Budget) => "the budget allows no further round",
            Some(Stop::NoFailures) => "no training case fails",
            Some(Stop::Rounds) | None => "the last round is done",
        };
        let mut text = format!(
            "{BOLD}{}{BOLD:#}: {}, {} kept, {} of {} calls; {ending}\n",
            inert_line(&self.skill),
            counted(self.rounds as u64, "round"),
            counted(self.rewrites_kept as u64, "rewrite"),
            self.calls,
            self.budget
        );
        let baseline = self.baseline_validation.unwrap_or_default();
        let (Some(candidate), Some(gate), Some(evidence)) =
            (self.candidate_validation, &self.gate, &self.evidence)
        else {
            return format!(
                "{text}No patch: no rewrite beat the skill's {baseline:.1} in validation. The held-out cases are unused.\n\
                 The rounds and trials are in {}\n",
                self.out
            );
        };
        let _ = write!(
            text,
            "Validation: {baseline:.1} before, {candidate:.1} after\n\n{}\nEvidence: {evidence}\n",
            gate.to_text()
        );
        let _ = match &self.patch {
            Some(patch) => writeln!(text, "To apply it: patch --binary -p1 -d {skill_dir} < {patch}"),
            None => writeln!(text, "No patch: the best rewrite did not pass the gate."),
        };
        text
    }
}
