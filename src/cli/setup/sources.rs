//! The sources of `catalog.toml`, and those named on the command line.

use std::ffi::OsString;

use crate::cli::context::Context;
use crate::cli::environment::variable;
use crate::inputs::Inputs;
use crate::model::{Error, Observer, Result, SkillRow};
use crate::scan::Source;
use crate::store::Store;
use crate::sync::{self, Fetcher, SourceSpec, Surroundings};

fn specs(context: &Context) -> Result<Vec<SourceSpec>> {
    let surroundings = Surroundings {
        resolve: &|path| context.config.resolve(path),
        variable: &variable,
        github_url: &context.config.sync.settings().github_url,
    };
    sync::specs(&context.config.sources, &surroundings)
}

/// The configured sources, of which there must be one.
pub fn required(context: &Context) -> Result<Vec<SourceSpec>> {
    if context.config.sources.is_empty() {
        return Err(Error::usage(
            "there are no sources. List them in catalog.toml, or in the file given to --config:\n\n\
             [[sources]]\nname = \"mine\"\npath = \"skills\"",
        ));
    }
    specs(context)
}

/// A token that was asked for and is not there is a mistake in the settings.
pub fn missing_token(context: &Context, name: &str) -> Option<Error> {
    let source = context.config.sources.iter().find(|source| source.name == name)?;
    let is_missing = source.token_env.as_deref().is_some_and(|name| variable(name).is_none());
    is_missing
        .then(|| Error::usage(format!("the source `{name}`: the variable that `token_env` names is not set")))
}

pub fn fetcher(context: &Context) -> Result<Fetcher> {
    Ok(Fetcher { known: specs(context)?, settings: context.config.sync.settings(), with_history: false })
}

/// The sources that `[NAME=]PATH` arguments name.
pub fn inputs(context: &Context, arguments: &[OsString]) -> Result<Inputs> {
    Inputs::open(arguments, &fetcher(context)?, context.console)
}

/// As [`inputs`], with the dates that a store keeps.
pub fn dated_inputs(context: &Context, arguments: &[OsString]) -> Result<Inputs> {
    Inputs::open(arguments, &Fetcher { with_history: true, ..fetcher(context)? }, context.console)
}

/// Adds, if `installed`, what this machine's agents load.
pub fn with_installed(mut inputs: Inputs, installed: bool) -> Result<Inputs> {
    if installed {
        let home =
            dirs::home_dir().ok_or_else(|| Error::usage("--installed needs a home folder. Set HOME"))?;
        let project = std::env::current_dir().map_err(Error::usage)?;
        inputs.add_installed(&crate::package::Machine {
            home: &home,
            project: &project,
            variable: &variable,
        })?;
    }
    Ok(inputs)
}

/// Names the different skills of this machine that share a name.
pub fn warn_of_shared_names<'a>(context: &Context, skills: impl Iterator<Item = &'a SkillRow>) {
    let installed = skills.filter(|skill| matches!(skill.source.as_str(), "user" | "project"));
    crate::package::shared_names(installed).iter().for_each(|line| context.console.warn(line));
}

/// The configured sources as the last sync left them in `store`.
pub fn mirrored_sources(context: &Context, store: &Store) -> Result<Vec<Source>> {
    crate::nightly::mirrored_sources(store, &required(context)?, context.console)
}
