//! `catalog sync`.

use crate::cli::context::Context;
use crate::cli::reply::{Reply, Status};
use crate::cli::setup::sources;
use crate::model::{Error, Result, SourceStatus};
use crate::report::style::{BAD, Cell, DIM, GOOD, WARN, columns, thousands};
use crate::store::StoreWriter;
use crate::sync::{SourceSpec, Synced, refresh_advisories, sync_all};

const EXAMPLES: &str = "\
Examples:
  catalog sync                  mirror every source in catalog.toml
  catalog sync vendor hub       only these two

In catalog.toml:
  [[sources]]
  name = \"vendor\"
  url = \"NVIDIA/skills\"
  subfolder = \"skills\"
  trust = \"trusted\"

A source that fails keeps its last copy, and the exit code is 3.";

/// Mirror the sources in catalog.toml into the store
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The sources to sync [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
}

pub fn run(args: Args, context: &Context) -> Result<Reply> {
    let specs = chosen(context, &args.names)?;
    let store = context.write_store()?;
    let synced = sync_all(&store, &specs, &context.config.sync.settings(), context.console)?;
    let are_fresh = !args.names.is_empty() || advisories(context, &store)?;
    context.reply(
        status(&synced).max(Status::of_gate(false, !are_fresh)),
        &serde_json::json!({ "sources": synced }),
        || table(&synced),
    )
}

/// Whether every archive of them could be refreshed.
pub(super) fn advisories(context: &Context, store: &StoreWriter) -> Result<bool> {
    let config = &context.config.sync;
    refresh_advisories(store, &config.advisories, &config.settings(), context.console)
}

/// The named sources, or all of them, ready to be synced.
pub(super) fn chosen(context: &Context, names: &[String]) -> Result<Vec<SourceSpec>> {
    let mut specs = sources::required(context)?;
    if let Some(unknown) = names.iter().find(|name| specs.iter().all(|spec| spec.name != **name)) {
        let known: Vec<&str> = specs.iter().map(|spec| spec.name.as_str()).collect();
        return Err(Error::usage(format!(
            "no source is called `{unknown}`. There are: {}",
            known.join(", ")
        )));
    }
    specs.retain(|spec| names.is_empty() || names.contains(&spec.name));
    specs.iter().find_map(|spec| sources::missing_token(context, &spec.name)).map_or(Ok(specs), Err)
}

fn status(synced: &[Synced]) -> Status {
    if synced.iter().any(Synced::has_failed) { Status::Unfinished } else { Status::Done }
}

pub(super) fn table(synced: &[Synced]) -> String {
    let words = ["source", "kind", "status"].map(Cell::text);
    let numbers = ["listed", "mirrored", "downloaded", "removed", "failed"].map(Cell::number);
    let heading = words.into_iter().chain(numbers).chain([Cell::text("revision")]);
    let mut rows = vec![heading.map(|cell| cell.styled(DIM)).collect()];
    for Synced { row, downloaded, removed, .. } in synced {
        let count =
            |count: Option<i64>| Cell::number(count.map_or("-".into(), |count| thousands(count as u64)));
        let style = match row.status {
            SourceStatus::Fresh => GOOD,
            SourceStatus::Partial => WARN,
            SourceStatus::Stale => BAD,
        };
        rows.push(vec![
            Cell::text(&row.source),
            Cell::text(&row.kind),
            Cell::text(row.status.as_str()).styled(style),
            count(row.listed),
            count(row.mirrored),
            Cell::number(thousands(*downloaded)),
            Cell::number(thousands(*removed)),
            count(row.failed),
            Cell::text(row.revision.iter().flat_map(|commit| commit.chars().take(12)).collect::<String>()),
        ]);
    }
    columns(&rows)
}
