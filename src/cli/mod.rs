//! The command line. Only this module reads flags, the environment or `catalog.toml`, or prints.

mod audit;
mod checkup;
mod config;
mod console;
mod context;
mod curation;
mod doctor;
mod duplicates;
mod environment;
mod evidence;
mod manual;
mod registry;
mod reply;
mod setup;
mod trials;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::model::{Error, Result};
use console::Console;
use context::{Context, GlobalArgs};
use reply::{Format, Reply, Status};

const EXAMPLES: &str = "\
Examples:
  catalog scan registry/                 check every skill; write Parquet to catalog-store/
  catalog validate my-skill/             gate one skill before publishing it
  catalog dedupe --threshold 0.9         find copies and overlaps in the latest run
  catalog lift results/                  does each skill help, and how sure are we?
  catalog nightly                        sync, scan, dedupe, lift, diff and report

Exit codes: 0 done; 1 a gate failed; 2 wrong usage or input; 3 unfinished, or too little evidence";

/// Audit a whole registry of agent skills: safety, duplicates and measured lift.
#[derive(Parser)]
#[command(name = "catalog", version, after_help = EXAMPLES, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: GlobalArgs,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Audit(audit::Command),
    #[command(flatten)]
    Duplicates(duplicates::Command),
    #[command(flatten)]
    Evidence(evidence::Command),
    #[command(flatten)]
    Trials(trials::Command),
    #[command(flatten)]
    Registry(registry::Command),
    #[command(flatten)]
    Curation(curation::Command),
    Doctor(doctor::Args),
    #[command(flatten)]
    Manual(manual::Command),
}

impl Command {
    /// The paths whose content is untrusted, so that no settings are taken from inside them.
    fn checked_paths(&self) -> Vec<PathBuf> {
        match self {
            Self::Audit(command) => command.checked_paths(),
            Self::Duplicates(command) => command.checked_paths(),
            Self::Evidence(command) => command.checked_paths(),
            Self::Trials(command) => command.checked_paths(),
            Self::Curation(command) => command.checked_paths(),
            Self::Registry(_) | Self::Doctor(_) | Self::Manual(_) => Vec::new(),
        }
    }

    fn run(self, context: &Context) -> Result<Reply> {
        match self {
            Self::Audit(command) => command.run(context),
            Self::Duplicates(command) => command.run(context),
            Self::Evidence(command) => command.run(context),
            Self::Trials(command) => command.run(context),
            Self::Registry(command) => command.run(context),
            Self::Curation(command) => command.run(context),
            Self::Doctor(args) => doctor::run(&args, context),
            Self::Manual(command) => command.run(Cli::command(), context),
        }
    }
}

pub fn run(args: Vec<OsString>) -> ExitCode {
    if let Some(code) = trials::run_as_bridge(&args) {
        return code;
    }
    let cli = match Cli::try_parse_from(&args) {
        Ok(cli) => cli,
        Err(error) => return refuse(&error, &args),
    };
    let mut console = Console::new(cli.global.format.unwrap_or_default(), cli.global.quiet);
    let program = args.first().map_or(Path::new(""), Path::new);
    let reply = config::load(cli.global.config.as_deref(), &cli.command.checked_paths(), &console).and_then(
        |config| {
            console.fill_in(cli.global.format.or(config.format), config.quiet);
            let context = Context::resolve(cli.global, config, program, &console)?;
            cli.command.run(&context)
        },
    );
    console.finish(reply)
}

/// Prints help, or a usage error in the format that was asked for.
fn refuse(error: &clap::Error, args: &[OsString]) -> ExitCode {
    if !error.use_stderr() {
        // A closed pipe is quiet.
        let _ = error.print();
        return ExitCode::SUCCESS;
    }
    let wants_json = args.iter().any(|arg| arg.eq_ignore_ascii_case("--format=json"))
        || args.windows(2).any(|pair| pair[0] == "--format" && pair[1].eq_ignore_ascii_case("json"));
    if wants_json {
        let message = error.to_string();
        let message = message.trim_start_matches("error: ").trim_end();
        return Console::new(Format::Json, false).finish(Err(Error::usage(message)));
    }
    let _ = error.print();
    Status::Usage.into()
}
