//! `catalog gate`.

use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use super::lift::parse_scale;
use crate::cli::context::Context;
use crate::cli::reply::{Reply, Status};
use crate::cli::setup::embedding::{installed_embedder, model_settings};
use crate::cli::setup::scanner::scanner;
use crate::disk::write_output;
use crate::gate::{EvolutionFolder, Gate, HeldOut, Judgement, Kind, Limits};
use crate::index::Embedder;
use crate::lift::{Settings, read_scores};
use crate::model::{Error, Observer, Result, ScoreRow};

const EXAMPLES: &str = "\
Examples:
  catalog gate old/ new/ --scores holdout.csv --out pr.md
  catalog gate output/my-skill/20260101_120000 --scores holdout.jsonl --test 'pytest -q'
  catalog gate --kind tool before.txt after.txt --scores routing.csv

In the scores, `baseline` is the old version and `with_skill` the candidate.
Exit codes: 0 passed; 1 failed; 3 nothing failed, but evidence is missing";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The skill's folder or file as it is; or alone, an output folder of hermes-agent-self-evolution
    baseline: PathBuf,
    /// The folder or file that would replace it
    candidate: Option<PathBuf>,
    /// The score of each held-out case, in any form that `lift` reads. May be repeated
    #[arg(long, value_name = "FILE")]
    scores: Vec<PathBuf>,
    /// A shell command that must succeed. $CATALOG_CANDIDATE and $CATALOG_BASELINE name copies to test
    #[arg(long, alias = "test-command", value_name = "COMMAND")]
    test: Option<String>,
    /// Write the evidence and the diff as Markdown for a pull request
    #[arg(long, short, aliases = ["markdown", "report"], value_name = "FILE")]
    out: Option<PathBuf>,
    /// skill, or tool or parameter for a file that holds a description
    #[arg(long, default_value = "skill")]
    kind: Kind,
    /// The longest text allowed [default: 15000 for a skill, 500 for a tool, 200 for a parameter]
    #[arg(long, value_name = "N")]
    max_characters: Option<usize>,
    /// How much longer the candidate may be [default: 20]
    #[arg(long, value_name = "PERCENT", allow_negative_numbers = true)]
    max_growth: Option<f64>,
    /// The least cosine between the old text and the new [default: 0.5]
    #[arg(long, value_name = "COSINE")]
    min_similarity: Option<f64>,
    /// The time allowed to the test command [default: 600]
    #[arg(long, value_name = "SECONDS")]
    test_timeout: Option<NonZeroU64>,
    /// The dimensions that must improve [default: correctness and effectiveness, else overall, else all]
    #[arg(long, value_delimiter = ',', value_name = "LIST")]
    dimension: Vec<String>,
    /// The candidate's name in the scores [default: its own]
    #[arg(long, value_name = "NAME")]
    skill: Option<String>,
    /// The level of the interval [default: 0.95]
    #[arg(long, value_name = "LEVEL")]
    confidence: Option<f64>,
    /// The full score in a table: 1, 100 or another. Needed when no score is above 1
    #[arg(long, value_name = "FULL", value_parser = parse_scale)]
    scale: Option<f64>,
}

impl Args {
    pub fn checked_paths(&self) -> Vec<PathBuf> {
        [&self.baseline].into_iter().chain(&self.candidate).cloned().collect()
    }

    fn limits(&self, context: &Context) -> Result<Limits> {
        let usual = context.config.gate.limits(self.kind);
        let limits = Limits {
            max_characters: self.max_characters.unwrap_or(usual.max_characters),
            max_growth_percent: self.max_growth.unwrap_or(usual.max_growth_percent),
            min_similarity: self.min_similarity.unwrap_or(usual.min_similarity),
        };
        limits.checked()
    }
}

fn held_out_settings(context: &Context, confidence: Option<f64>) -> Result<Settings> {
    let usual = context.config.lift.over(Settings::default());
    Settings { confidence: confidence.unwrap_or(usual.confidence), ..usual }.checked()
}

fn fetched_embedder(context: &Context) -> Result<Embedder> {
    Embedder::install(&model_settings(context, None)?, context.console)
}

pub fn run(args: &Args, context: &Context) -> Result<Reply> {
    let (baseline, candidate, means) = match &args.candidate {
        Some(candidate) => (args.baseline.clone(), candidate.clone(), None),
        None => EvolutionFolder::open(&args.baseline)
            .map(|found| (found.baseline, found.candidate, found.metrics))?,
    };
    let means = means.filter(|_| args.scores.is_empty());
    let scores = read_scores(&[&args.scores, means.as_slice()].concat(), args.scale, context.console)?;
    let gate = Gate {
        kind: args.kind,
        limits: args.limits(context)?,
        scanner: &scanner(context)?,
        embedder: &|| fetched_embedder(context),
        test: context.config.gate.test(args.test.as_deref(), args.test_timeout),
        held_out: HeldOut {
            scores: &scores,
            // The folder's own means are of its skill, whatever they call it.
            skill: means.and(scores.first()).map(|row| row.skill.clone()).or_else(|| args.skill.clone()),
            dimensions: args.dimension.iter().map(|name| name.trim().to_lowercase()).collect(),
            settings: held_out_settings(context, args.confidence)?,
        },
    };
    let judgement = gate.judge(&baseline, &candidate)?;
    if let Some(path) = &args.out {
        write_output(path, judgement.to_markdown().as_bytes())?;
        context.console.note(&format!("wrote {}", path.display()));
    }
    let status = Status::of_gate(judgement.failed(), judgement.lacks_evidence());
    context.reply(status, &judgement, || judgement.to_text())
}

pub fn gate_limits(context: &Context) -> Limits {
    context.config.gate.limits(Kind::Skill)
}

/// Judges one skill folder against another under the settings file. Without scores this only
/// screens the candidate: it neither downloads the model nor runs the file's test command.
pub fn gate_candidate(
    context: &Context,
    baseline: &Path,
    candidate: &Path,
    held_out: &[ScoreRow],
    test_command: Option<&str>,
) -> Result<Judgement> {
    let is_screening = held_out.is_empty();
    let installed = || installed_embedder(context).ok_or(Error::unfinished("the model is not installed"));
    let gate = Gate {
        kind: Kind::Skill,
        limits: gate_limits(context).checked()?,
        scanner: &scanner(context)?,
        embedder: &|| if is_screening { installed() } else { fetched_embedder(context) },
        test: context
            .config
            .gate
            .test(test_command, None)
            .filter(|_| !is_screening || test_command.is_some()),
        held_out: HeldOut {
            scores: held_out,
            settings: held_out_settings(context, None)?,
            ..HeldOut::default()
        },
    };
    gate.judge(baseline, candidate)
}
