//! `catalog lift`.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use crate::cli::config::lift::LiftConfig;
use crate::cli::context::Context;
use crate::cli::reply::{Reply, Status};
use crate::disk::write_output;
use crate::inputs::split_name;
use crate::lift::{
    ArmFolders, Asker, ClusterBy, GroupBy, ImportSettings, Input, LiftJob, LiftSummary, Method, Settings,
    update_store,
};
use crate::model::{Error, Observer, Result};
use crate::report::lift::{forest_svg_file, lift_text, rows_to_show};
use crate::report::style::{BOLD, DIM, counted, thousands};
use crate::store::StoreWriter;

const EXAMPLES: &str = "\
Examples:
  catalog lift benchmarks.json                   one pooled row for each dimension
  catalog lift registry/ --cluster component     find every result under a folder
  catalog lift scores.csv --scale 1 --by skill   a decision for each skill, ranked
  catalog lift --by agent --plot lift.svg        regroup what the store holds
  catalog lift --by version                      older versions of each skill too";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// benchmarks.json, BENCHMARK.md, SkillEvaluator results, Harbor jobs, skill-creator's results,
    /// `eval run` output, a CSV,
    /// JSON Lines or Parquet table, or a folder to search [default: the scores in the store]
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Give a row for each skill, version, component, agent or model
    #[arg(long, value_delimiter = ',', value_name = "LIST")]
    by: Vec<GroupBy>,
    /// What is independent: skill, component or case. For one skill, always its cases [default: skill]
    #[arg(long, value_name = "UNIT")]
    cluster: Option<ClusterBy>,
    /// The level of the intervals [default: 0.95]
    #[arg(long, value_name = "LEVEL")]
    confidence: Option<f64>,
    /// cr2, cr1 or bootstrap [default: cr2]
    #[arg(long)]
    method: Option<Method>,
    /// The bootstrap's seed [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// How many times the bootstrap resamples [default: 2000]
    #[arg(long, value_name = "N")]
    resamples: Option<usize>,
    /// The k of pass@k [default: every attempt]
    #[arg(long, value_name = "K")]
    pass_k: Option<u32>,
    /// The points at which an attempt passes [default: 50]
    #[arg(long, value_name = "POINTS")]
    pass_threshold: Option<f64>,
    /// The full score in a table: 1, 100 or another. Needed when no score is above 1
    #[arg(long, value_name = "FULL", value_parser = parse_scale)]
    scale: Option<f64>,
    /// The skill's name, for Harbor jobs or skill-creator results that give none
    #[arg(long, value_name = "NAME", requires = "inputs", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    skill: Option<String>,
    /// Harbor trials or tasks under a folder of this name ran without the skill. `*` is a wildcard
    #[arg(long, value_name = "NAME", requires = "inputs")]
    baseline_folder: Vec<String>,
    /// The same, for those that ran with the skill
    #[arg(long, value_name = "NAME", requires = "inputs")]
    skill_folder: Vec<String>,
    /// Delete all that these same files put in the store before
    #[arg(long, requires = "inputs")]
    replace: bool,
    /// Write the forest plot as SVG
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// Show every row of a long ranking
    #[arg(long)]
    all: bool,
}

/// `1` or `0-1`, `100` or `0-100`.
pub(super) fn parse_scale(text: &str) -> Result<f64, String> {
    let full = text.strip_prefix("0-").unwrap_or(text).parse().ok();
    full.filter(|full: &f64| full.is_finite() && *full > 0.0)
        .ok_or("give the full score, such as 1 or 100".into())
}

impl Args {
    /// Only a folder can be someone else's registry.
    pub fn checked_paths(&self) -> Vec<PathBuf> {
        self.inputs.iter().map(|typed| input(typed).path).filter(|path| path.is_dir()).collect()
    }

    fn flags(&self) -> LiftConfig {
        let Self { cluster, confidence, method, seed, resamples, pass_k, pass_threshold, .. } = *self;
        LiftConfig { cluster, confidence, method, seed, resamples, pass_k, pass_threshold }
    }

    fn settings(&self, context: &Context) -> Result<Settings> {
        self.flags()
            .over(context.config.lift.over(Settings { by: self.by.clone(), ..Settings::default() }))
            .checked()
    }
}

/// A path, or `NAME=PATH` as `scan` takes it.
fn input(typed: &Path) -> Input {
    let (name, path) = split_name(typed.as_os_str());
    Input { name: name.map(str::to_owned), path: path.into() }
}

pub fn run(args: &Args, context: &Context) -> Result<Reply> {
    let groupings = [args.settings(context)?];
    let inputs: Vec<Input> = args.inputs.iter().map(|typed| input(typed)).collect();
    let no_scores = || {
        let store = context.store_dir.display();
        Error::usage(format!(
            "{store}: no scores are stored here. Name a file or folder: `catalog lift INPUT`"
        ))
    };
    if inputs.is_empty() && !context.store_dir.exists() {
        return Err(no_scores());
    }
    if let Some(absent) = inputs.iter().find(|input| !input.path.exists()) {
        return Err(Error::usage(format!("{}: no such file or folder", absent.path.display())));
    }
    let import = ImportSettings {
        scale: args.scale,
        skill: args.skill.clone(),
        arms: ArmFolders::new(&args.baseline_folder, &args.skill_folder)?,
        replace: args.replace,
        allow_empty: false,
    };
    let asker = Asker::Analyst { has_chosen: !args.by.is_empty() || args.flags() != LiftConfig::default() };
    let job = LiftJob { inputs: &inputs, import, groupings: &groupings, asker };
    let summary = update_store(&context.write_store()?, &job, context.console)?;
    if summary.rows == 0 {
        return Err(no_scores());
    }
    if let Some(path) = &args.plot {
        let plot = forest_svg_file(&rows_to_show(&summary.lift, args.all));
        write_output(path, plot.as_bytes())?;
        context.console.note(&format!("wrote {}", path.display()));
    }
    context.reply(Status::Done, &summary, || text(&summary, args))
}

/// What `[lift]` in `catalog.toml` asks for, pooled.
pub fn lift_settings(context: &Context) -> Result<Settings> {
    context.config.lift.over(Settings::default()).checked()
}

/// The night's lift: imports what has changed under the roots, and summarises the whole store
/// both pooled and by skill. Each root comes with the name of its source.
pub fn lift_stage(
    context: &Context,
    store: &StoreWriter,
    roots: &[(String, PathBuf)],
) -> Result<LiftSummary> {
    let pooled = lift_settings(context)?;
    let groupings = [pooled.clone(), Settings { by: vec![GroupBy::Skill], ..pooled }];
    let inputs: Vec<Input> =
        roots.iter().map(|(name, root)| Input { name: Some(name.clone()), path: root.clone() }).collect();
    let import = ImportSettings { allow_empty: true, ..ImportSettings::default() };
    let job = LiftJob { inputs: &inputs, import, groupings: &groupings, asker: Asker::Night };
    update_store(store, &job, context.console)
}

fn text(summary: &LiftSummary, args: &Args) -> String {
    let (skills, rows) = (counted(summary.skills, "skill"), counted(summary.rows, "score row"));
    let mut out = format!("{BOLD}Lift in points: {skills}, {rows}{BOLD:#}\n\n");
    out += &lift_text(&summary.lift, args.all);
    let import = &summary.import;
    let covered = summary.rows + summary.uncounted_rows + summary.other_version_rows + import.superseded_rows;
    for (count, noun, fact) in [
        (summary.unpaired_rows, "unpaired row", "left out: the case has no score in one arm"),
        (
            import.incomplete_rows.saturating_sub(summary.unpaired_rows),
            "row",
            "with a failed or missing trial; the case's other attempts count",
        ),
        (import.duplicate_rows, "row", "found in two places and counted once"),
        (
            import.superseded_rows,
            "earlier row",
            "superseded by this import; kept in the store, but not counted",
        ),
        (summary.uncounted_rows, "row", "not counted: repeated in another file, or superseded"),
        (summary.other_version_rows, "row", "of other versions left out; --by version shows them"),
        (import.skipped_sources, "file", "could not be read"),
        (summary.linked_skills, "skill", "linked to scanned ones by skill_id"),
        (
            summary.stored_rows.saturating_sub(covered),
            "other row",
            "in the store; `catalog lift` alone covers all",
        ),
    ] {
        if count > 0 {
            let _ = writeln!(out, "{} {fact}.", counted(count, noun));
        }
    }
    if summary.skills > 1 && summary.lift.iter().all(|row| row.skill.is_none()) {
        let _ = writeln!(
            out,
            "{DIM}--by skill decides and ranks each of the {}.{DIM:#}",
            thousands(summary.skills)
        );
    }
    out
}
