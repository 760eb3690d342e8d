//! Commands for one agent's own skills: `library` and `mcp`.

mod arrivals;
mod curate;
mod install;
mod libraries;
mod mcp;
mod promote;
mod read;
mod verify;
mod versions;

use std::path::PathBuf;

use super::context::Context;
use super::reply::Reply;
use crate::model::Result;
use libraries::Libraries;

const EXAMPLES: &str = "\
Examples:
  catalog library list                          what your agents load, and what it costs
  catalog library install owner/repo/my-skill   scan it in quarantine, then move it in
  catalog library curate --apply                archive what has gone unused
  catalog library rollback my-skill             undo its last change";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Guard and curate one agent's own folder of skills
    #[command(after_help = EXAMPLES)]
    Library {
        #[command(subcommand)]
        command: LibraryCommand,
        #[command(flatten)]
        libraries: Libraries,
    },
    Mcp(mcp::Args),
}

#[derive(clap::Subcommand)]
pub enum LibraryCommand {
    List(read::ListArgs),
    View(read::ViewArgs),
    Install(install::InstallArgs),
    Update(install::UpdateArgs),
    /// Move a skill to .archive; nothing is deleted
    Remove(versions::Name),
    Verify(verify::Args),
    Curate(curate::Args),
    Promote(promote::Args),
    /// Protect a skill from curate, remove, update and the agent's own edits
    Pin(versions::Name),
    /// Take a pin off
    Unpin(versions::Name),
    Restore(versions::RestoreArgs),
    /// List a skill's versions
    History(versions::Name),
    Rollback(versions::RollbackArgs),
}

impl Command {
    pub fn checked_paths(&self) -> Vec<PathBuf> {
        match self {
            Self::Library { command: LibraryCommand::Install(args), libraries } => {
                libraries.named().into_iter().chain([args.source.clone().into()]).collect()
            }
            Self::Library { libraries, .. } | Self::Mcp(mcp::Args { libraries, .. }) => {
                libraries.named().into_iter().collect()
            }
        }
    }

    pub fn run(self, context: &Context) -> Result<Reply> {
        let (command, libraries) = match self {
            Self::Library { command, libraries } => (command, libraries),
            Self::Mcp(args) => return mcp::run(args, context),
        };
        match command {
            LibraryCommand::List(args) => read::list(args, &libraries, context),
            LibraryCommand::View(args) => read::view(args, &libraries, context),
            LibraryCommand::Install(args) => install::install(args, &libraries, context),
            LibraryCommand::Update(args) => install::update(args, &libraries, context),
            LibraryCommand::Remove(args) => versions::remove(args, &libraries, context),
            LibraryCommand::Verify(args) => verify::run(args, &libraries, context),
            LibraryCommand::Curate(args) => curate::run(args, &libraries, context),
            LibraryCommand::Promote(args) => promote::run(args, &libraries, context),
            LibraryCommand::Pin(args) => versions::pin(args, true, &libraries, context),
            LibraryCommand::Unpin(args) => versions::pin(args, false, &libraries, context),
            LibraryCommand::Restore(args) => versions::restore(args, &libraries, context),
            LibraryCommand::History(args) => versions::history(args, &libraries, context),
            LibraryCommand::Rollback(args) => versions::rollback(args, &libraries, context),
        }
    }
}
