//! Commands that run a skill: `eval` and `evolve`.

mod agent_args;
mod bench_args;
mod checkups;
mod evolve;
mod init;
mod relay_args;
mod run;
mod sandbox_args;
mod session;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

pub use checkups::checkups;

use super::context::Context;
use super::reply::Reply;
use crate::eval::sandbox::bridge;
use crate::model::Result;

/// What this program does when a trial starts it inside the sandbox. It reads no settings there.
pub fn run_as_bridge(args: &[OsString]) -> Option<ExitCode> {
    let [_, flag, program, args @ ..] = args else { return None };
    let cannot_start = |cause| {
        eprintln!("{}: {cause}", program.display());
        127
    };
    (flag == bridge::FLAG).then(|| bridge::run(program, args).unwrap_or_else(cannot_start).into())
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write cases for a skill, and run paired trials with and without it
    #[command(subcommand)]
    Eval(EvalCommand),
    Evolve(Box<evolve::Args>),
}

#[derive(clap::Subcommand)]
pub enum EvalCommand {
    Init(Box<init::Args>),
    Run(Box<run::Args>),
}

impl Command {
    pub fn checked_paths(&self) -> Vec<PathBuf> {
        let skill = match self {
            Self::Eval(EvalCommand::Init(args)) => &args.skill,
            Self::Eval(EvalCommand::Run(args)) => &args.skill,
            Self::Evolve(args) => &args.skill,
        };
        vec![skill.clone()]
    }

    pub fn run(self, context: &Context) -> Result<Reply> {
        match self {
            Self::Eval(EvalCommand::Init(args)) => args.run(context),
            Self::Eval(EvalCommand::Run(args)) => args.run(context),
            Self::Evolve(args) => args.run(context),
        }
    }
}
