//! `catalog report`.

use std::path::{Path, PathBuf};

use crate::cli::context::Context;
use crate::cli::evidence::lift_settings;
use crate::cli::reply::{Reply, Status};
use crate::diff;
use crate::disk::write_output;
use crate::lift::{GroupBy, Settings, summarise_store};
use crate::model::{ChangeRow, Result};
use crate::report::registry::{self, Analysis};
use crate::store::{Run, Store};

const EXAMPLES: &str = "\
Examples:
  catalog report                        writes report.html into the store
  catalog report --out public/index.html";
const FILE_NAME: &str = "report.html";

/// Write one HTML page about the latest run, which opens from disk with no network
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Where to write the page [default: report.html in the store]
    #[arg(long, short = 'o', visible_alias = "output", value_name = "FILE")]
    out: Option<PathBuf>,
}

pub fn run(args: Args, context: &Context) -> Result<Reply> {
    let store = context.open_store()?;
    let run = store.require_latest()?;
    let path = args.out.unwrap_or_else(|| store.root().join(FILE_NAME));
    write_to(context, &store, &run, &path)?;
    let shown = context.console.shown(&path);
    let json = serde_json::json!({ "run_id": run.id, "report": shown });
    context.reply(Status::Done, &json, || format!("Wrote {shown}\n"))
}

/// Writes the page about the latest run into the store.
pub fn write(context: &Context, store: &Store) -> Result<PathBuf> {
    let path = store.root().join(FILE_NAME);
    write_to(context, store, &store.require_latest()?, &path)?;
    Ok(path)
}

fn write_to(context: &Context, store: &Store, run: &Run, path: &Path) -> Result<()> {
    let pooled = lift_settings(context)?;
    let by_skill = Settings { by: vec![GroupBy::Skill], dimensions_as: Some("all".into()), ..pooled.clone() };
    let analysis = Analysis {
        changes: changes(store, run)?,
        pooled_lift: summarise_store(store, &pooled)?,
        lift_by_skill: summarise_store(store, &by_skill)?,
    };
    write_output(path, registry::page(store, run, &analysis)?.as_bytes())
}

/// What a night or `diff` recorded, else a comparison made now. `None` for a first run.
fn changes(store: &Store, run: &Run) -> Result<Option<Vec<ChangeRow>>> {
    if let Some(rows) = diff::recorded_rows(store, run) {
        return Ok(Some(rows));
    }
    let Some(previous) = diff::previous_run(store, run)?.run else { return Ok(None) };
    let diff = diff::compare(store, &previous, run, None)?;
    Ok((!diff.sources.is_empty()).then(|| diff.rows().cloned().collect()))
}
