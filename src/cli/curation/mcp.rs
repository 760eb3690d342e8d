//! `catalog mcp`.

use super::libraries::Libraries;
use super::read::AgentArgs;
use crate::cli::context::Context;
use crate::cli::reply::{Reply, Status};
use crate::cli::setup::embedding::installed_embedder;
use crate::mcp::{Tools, serve};
use crate::model::{Observer, Result};

const EXAMPLES: &str = "\
Examples:
  catalog mcp --store /srv/catalog-store                   search a registry, read your own skills
  catalog mcp --library ~/.hermes/skills --writable        let the agent write its own skills too";

/// Serve skills to an agent over standard input and output (Model Context Protocol)
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    pub libraries: Libraries,
    /// Let the agent create, patch and archive its own skills; each write must pass validate
    #[arg(long)]
    writable: bool,
    #[command(flatten)]
    agent: AgentArgs,
}

pub fn run(args: Args, context: &Context) -> Result<Reply> {
    let writable = args.writable.then(|| args.libraries.destination(context)).transpose()?;
    // A wrong --library, store or policy should stop the start, where the user sees it.
    args.libraries.found(context)?;
    if context.store_if_any()?.is_none() {
        context
            .console
            .note(&format!("no store at {}, so no registry is served", context.store_dir.display()));
    }
    let tools = Tools {
        libraries: &|| args.libraries.found(context),
        store_dir: &context.store_dir,
        writable,
        agent: args.agent.into(),
        scanner: args.libraries.scanner(context)?,
        verdicts: Default::default(),
        embedder: installed_embedder(context),
        observer: context.console,
    };
    serve(&tools, |error| context.console.tidy(&error.to_string()))?;
    Ok(Reply { status: Status::Done, output: String::new() })
}
