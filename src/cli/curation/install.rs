//! `catalog library install` and `update`.

use std::ffi::{OsStr, OsString};

use super::arrivals;
use super::libraries::{Libraries, Within, comparer};
use crate::cli::context::Context;
use crate::cli::reply::Reply;
use crate::cli::setup::alarms::rulings;
use crate::cli::setup::sources::fetcher;
use crate::library::{Arrival, Guard, Installer, Package};
use crate::model::{Error, Observer, Result};

const INSTALL_EXAMPLES: &str = "\
Examples:
  catalog library install ./pdf-tools --library ~/.claude/skills
  catalog library install pdf-tools.zip --category documents
  catalog library install anthropics/skills --skill pdf --skill xlsx
  catalog library install team/writing/release-notes      a skill_id from the store

Exit codes: 0 installed; 1 blocked; 3 it could not be checked in full";

#[derive(clap::Args)]
struct GuardArgs {
    /// Let in a `caution` skill from a source that is not trusted. Never a `dangerous` or `incomplete` one
    #[arg(long)]
    force: bool,
    /// Scan and say what would happen, but change no skill
    #[arg(long)]
    dry_run: bool,
}

/// Scan a skill in quarantine, and move it in if its source's trust allows the verdict
#[derive(clap::Args)]
#[command(after_help = INSTALL_EXAMPLES)]
pub struct InstallArgs {
    /// A folder, a .zip, .skill or .tar.gz package, a git URL, owner/repo[/folder][@ref], or a skill_id
    pub source: OsString,
    /// Which of the source's skills to install, by name or path; may be repeated
    #[arg(long, value_name = "NAME")]
    skill: Vec<String>,
    /// Install every skill of the source
    #[arg(long, conflicts_with = "skill")]
    all: bool,
    /// The folder of the library to put it under
    #[arg(long, value_name = "NAME")]
    category: Option<String>,
    #[command(flatten)]
    guard: GuardArgs,
}

/// Fetch installed skills again, show what changed, and guard them as at install
#[derive(clap::Args)]
pub struct UpdateArgs {
    /// The skill to update [default: every installed skill]
    name: Option<String>,
    /// Replace a skill that was edited here; the history keeps the edit
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    guard: GuardArgs,
}

pub fn install(args: InstallArgs, libraries: &Libraries, context: &Context) -> Result<Reply> {
    let package = Package::obtain(&args.source, &context.store_dir, &fetcher(context)?, context.console)?;
    let skills = package.choose(&args.source.to_string_lossy(), &args.skill, args.all)?;
    let library = libraries.destination(context)?;
    let (scanner, comparer) = (libraries.scanner(context)?, comparer(None, context)?);
    let guard = Guard { scanner: &scanner, rulings: &rulings(context)?, force: args.guard.force };
    let writer = library.writer(context.console)?;
    let mut installer = Installer::new(&writer, guard, args.guard.dry_run);
    let mut arrivals = Vec::new();
    for skill in &skills {
        let arrival = match installer.install(&package, skill, args.category.as_deref(), &comparer) {
            Err(error) if skills.len() > 1 => Arrival::failed(&skill.name, &error),
            other => other?,
        };
        for alike in &arrival.resembles {
            let (name, kind, path) = (&arrival.name, alike.kind, &alike.path);
            context.console.warn(&format!(
                "{name} duplicates {path}, which the library has: {kind}, {:.2}",
                alike.similarity
            ));
        }
        arrivals.push(Within::new(&library, arrival, context));
    }
    arrivals::reply(arrivals, true, context)
}

pub fn update(args: UpdateArgs, libraries: &Libraries, context: &Context) -> Result<Reply> {
    let (name, scanner) = (args.name.as_deref(), libraries.scanner(context)?);
    let libraries = match name {
        Some(name) => {
            vec![libraries.knowing(name, context, |library| Ok(!library.installed(Some(name))?.is_empty()))?]
        }
        None => libraries.all(context)?,
    };
    let fetcher = fetcher(context)?;
    let guard = Guard { scanner: &scanner, rulings: &rulings(context)?, force: args.guard.force };
    let obtain =
        |spec: &str| Package::obtain(OsStr::new(spec), &context.store_dir, &fetcher, context.console);
    let mut arrivals = Vec::new();
    for library in &libraries {
        library.settle(context.console)?;
        if library.installed(name)?.is_empty() {
            continue;
        }
        let writer = library.writer(context.console)?;
        let installer = Installer::new(&writer, guard, args.guard.dry_run);
        let updated = installer.update_all(name, &obtain, args.overwrite)?;
        arrivals.extend(updated.into_iter().map(|arrival| Within::new(library, arrival, context)));
    }
    if let Some(name) = name.filter(|_| arrivals.is_empty()) {
        return Err(Error::usage(format!(
            "`{name}` is not an installed skill: the lock file does not have it"
        )));
    }
    let in_full = name.is_some() || arrivals.len() == 1;
    arrivals::reply(arrivals, in_full, context)
}
