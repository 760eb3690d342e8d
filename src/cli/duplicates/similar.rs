//! `catalog similar`.

use std::path::PathBuf;
use std::str::FromStr;

use super::folder::checked_party;
use super::thresholds::ThresholdArgs;
use crate::cli::config::dedupe::Threshold;
use crate::cli::context::Context;
use crate::cli::reply::{Reply, Status};
use crate::cli::setup::embedding::ModelArgs;
use crate::dedupe::{Nearest, nearest};
use crate::model::{Band, Condition, DuplicateKind, FailOn, Result, SimilarHit};
use crate::report::duplicates::similar_text;

const EXAMPLES: &str = "\
Bands: exact from 0.95, high from 0.90, similar from 0.75, loose from 0.50.

Examples:
  catalog similar my-skill/                          is there one like it already?
  catalog similar my-skill/ --fail-on copy,tampered  gate a submission
  catalog similar my-skill/ --fail-on high           exit 1 on a score of 0.90 or more";

/// List the skills in the store that are nearest to a new one
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The new skill's folder
    #[arg(value_name = "SKILL_DIR")]
    pub dir: PathBuf,
    /// The most hits to show
    #[arg(long, short = 'n', default_value_t = 10, value_name = "N")]
    limit: usize,
    /// The lowest score to show
    #[arg(long, default_value = "0.5", allow_negative_numbers = true, value_name = "T")]
    min_score: Threshold,
    /// Exit 1 on any of: a band or better, copy, overlap, tampered; or if the new skill is
    /// dangerous, caution or invalid
    #[arg(long, value_delimiter = ',', value_name = "LIST")]
    fail_on: Vec<Gate>,
    #[command(flatten)]
    thresholds: ThresholdArgs,
    #[command(flatten)]
    model: ModelArgs,
}

/// Here `high` is the band, and not the severity.
#[derive(Clone, Copy)]
enum Gate {
    Band(Band),
    Condition(Condition),
}

impl FromStr for Gate {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match (text.parse(), text.parse()) {
            (Ok(band), _) => Ok(Self::Band(band)),
            (_, Ok(condition)) if !Condition::needs_history(condition) => Ok(Self::Condition(condition)),
            _ => Err(
                "give exact, high, similar, loose, copy, overlap, tampered, dangerous, caution or invalid"
                    .into(),
            ),
        }
    }
}

impl Gate {
    fn is_met_by(self, hit: &SimilarHit) -> bool {
        match self {
            Self::Band(band) => hit.band >= Some(band),
            Self::Condition(Condition::Copy) => {
                hit.tampered || matches!(hit.kind, Some(DuplicateKind::Identical | DuplicateKind::Copy))
            }
            Self::Condition(Condition::Overlap) => hit.kind == Some(DuplicateKind::Overlap),
            Self::Condition(Condition::Tampered) => hit.tampered,
            Self::Condition(_) => false,
        }
    }
}

pub fn run(args: &Args, context: &Context) -> Result<Reply> {
    let store = context.open_store()?;
    store.require_latest()?;
    let new = checked_party(context, &args.dir)?;
    let embedder = args.model.embedder(context, "overlap was not checked")?;
    let lacks_model = embedder.is_err();
    let thresholds = args.thresholds.resolve(&context.config.dedupe);
    // The gate sees every band, whatever is shown.
    let lowest = args.min_score.0.min(Band::Loose.floor());
    let Nearest { mut hits, tampered, overlap_checked } =
        nearest(&store, &new, thresholds, lowest, embedder.ok().flatten().as_ref(), context.console)?;

    let conditions = args.fail_on.iter().filter_map(|gate| match gate {
        Gate::Condition(condition) => Some(*condition),
        Gate::Band(_) => None,
    });
    let conditions = FailOn(conditions.collect());
    let failed = conditions.fails(&new.row)
        || args.fail_on.iter().any(|gate| hits.iter().any(|hit| gate.is_met_by(hit)));
    let lacks_evidence = lacks_model
        || conditions.lacks_evidence(&new.row)
        || (conditions.has(Condition::Overlap) && !overlap_checked);

    hits.retain(|hit| hit.score >= args.min_score.0 || hit.tampered || hit.kinship.is_some());
    hits.truncate(args.limit);
    let json = serde_json::json!({ "hits": hits, "tampered": tampered, "overlap_checked": overlap_checked });
    let text = || similar_text(&hits, tampered.as_ref(), args.min_score.0);
    context.reply(Status::of_gate(failed, lacks_evidence), &json, text)
}
