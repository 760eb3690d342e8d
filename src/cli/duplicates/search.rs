//! `catalog search`.

use std::ffi::OsString;

use crate::cli::context::Context;
use crate::cli::reply::{Reply, Status};
use crate::cli::setup::embedding::ModelArgs;
use crate::model::{Result, Verdict};
use crate::report::duplicates::search_text;
use crate::search::{Query, search};

const EXAMPLES: &str = "\
Examples:
  catalog search turn a recording into text
  catalog search pdf --verdict safe --license MIT,Apache-2.0
  catalog search -- --force-with-lease       after `--`, a query may start with a dash";

/// Search the store by keywords and meaning
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Any text: it has no syntax
    #[arg(required = true)]
    query: Vec<OsString>,
    /// The most hits to show
    #[arg(long, short = 'n', default_value_t = 10, value_name = "N")]
    limit: usize,
    /// Only skills from these sources
    #[arg(long, value_delimiter = ',', value_name = "LIST")]
    source: Vec<String>,
    /// Only skills with these verdicts: safe, caution, incomplete, dangerous
    #[arg(long, value_delimiter = ',', value_name = "LIST")]
    verdict: Vec<Verdict>,
    /// Only skills under these SPDX licences, or `none`
    #[arg(long, alias = "licence", value_delimiter = ',', value_name = "LIST")]
    license: Vec<String>,
    /// Also the skills that were blocked in `catalog triage`
    #[arg(long)]
    blocked: bool,
    #[command(flatten)]
    model: ModelArgs,
}

pub fn run(args: Args, context: &Context) -> Result<Reply> {
    let store = context.open_store()?;
    store.require_latest()?;
    let embedder = args.model.embedder(context, "searching by keywords alone")?.ok().flatten();
    let query = Query {
        text: args.query.join(" ".as_ref()).to_string_lossy().into_owned(),
        limit: args.limit,
        sources: args.source,
        verdicts: args.verdict,
        licenses: args.license,
        with_blocked: args.blocked,
        as_decided: false,
        most_to_embed: usize::MAX,
    };
    let hits = search(&store, &query, embedder.as_ref(), context.console)?;
    context.reply(Status::Done, &serde_json::json!({ "hits": hits }), || search_text(&hits))
}
