//! `catalog report`.

use std::path::PathBuf;

use crate::cli::context::Context;
use crate::cli::evidence::lift_settings;
use crate::cli::reply::{Reply, Status};
use crate::cli::setup::alarms;
use crate::diff;
use crate::disk::{write_output, write_site};
use crate::lift::{GroupBy, Settings, summarise_store};
use crate::model::Result;
use crate::report::registry::{self, Analysis};
use crate::store::{Run, Store};
use crate::triage::Rulings;

const EXAMPLES: &str = "\
Examples:
  catalog report                        writes report.html into the store
  catalog report --out public/index.html
  catalog report --site public          also a JSON file and a badge for each skill";
const FILE_NAME: &str = "report.html";

/// Write one HTML page about the latest run, which opens from disk with no network
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Where to write the page [default: report.html in the store]
    #[arg(long, short = 'o', visible_alias = "output", value_name = "FILE")]
    out: Option<PathBuf>,
    /// Also write a static site: index.html, and skills/SKILL_ID.json and .svg for each skill
    #[arg(long, value_name = "DIR")]
    site: Option<PathBuf>,
}

pub fn run(args: Args, context: &Context) -> Result<Reply> {
    let store = context.open_store()?;
    let run = store.require_latest()?;
    let analysis = analyse(context, &store, &run)?;
    let page = registry::page(&store, &run, &analysis)?;
    if let Some(dir) = &args.site {
        write_site(dir, &page, |write| registry::site_files(&run, &analysis, write))?;
    }
    let path = args.out.unwrap_or_else(|| store.root().join(FILE_NAME));
    write_output(&path, page.as_bytes())?;
    let (shown, site) = (context.console.shown(&path), args.site.map(|dir| context.console.shown(&dir)));
    let json = serde_json::json!({ "run_id": run.id, "report": shown, "site": site });
    let written = [Some(shown), site].into_iter().flatten();
    context.reply(Status::Done, &json, || written.map(|path| format!("Wrote {path}\n")).collect())
}

/// Writes the page about the latest run into the store.
pub fn write(context: &Context, store: &Store) -> Result<PathBuf> {
    let (run, path) = (store.require_latest()?, store.root().join(FILE_NAME));
    write_output(&path, registry::page(store, &run, &analyse(context, store, &run)?)?.as_bytes())?;
    Ok(path)
}

fn analyse(context: &Context, store: &Store, run: &Run) -> Result<Analysis> {
    let pooled = lift_settings(context)?;
    let by_dimension = Settings { by: vec![GroupBy::Skill], ..pooled.clone() };
    let by_skill = Settings { dimensions_as: Some("all".into()), ..by_dimension.clone() };
    Ok(Analysis {
        changes: diff::rows_up_to(store, run)?,
        pooled_lift: summarise_store(store, &pooled)?,
        lift_by_skill: summarise_store(store, &by_skill)?,
        lift_by_dimension: summarise_store(store, &by_dimension)?,
        alarms: alarms::queue(context, store)?.0.alarms,
        decisions: Rulings::read(store, run)?.in_force(),
        opinions: store.opinions(|_| true)?,
    })
}
