//! `catalog mcp`.

mod schema;
mod server;
mod tools;

use super::libraries::Libraries;
use super::read::AgentArgs;
use crate::cli::{Context, Reply, Status};
use crate::model::{Observer, Result};
use tools::Tools;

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
    let tools = Tools::new(&args.libraries, writable, args.agent.into(), context)?;
    server::serve(schema::tools(args.writable), schema::INSTRUCTIONS, |name, arguments| {
        tools.call(name, arguments).map_err(|error| context.console.tidy(&error.to_string()))
    })?;
    Ok(Reply { status: Status::Done, output: String::new() })
}
