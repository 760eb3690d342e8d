//! Trust roots and advisories, from flags and `catalog.toml`.

use std::path::PathBuf;

use crate::advisory::Advisories;
use crate::cli::context::Context;
use crate::model::{Error, Observer, Result};
use crate::signature::{Roots, Trust};

fn resolved(context: &Context, paths: &[PathBuf]) -> Vec<PathBuf> {
    paths.iter().map(|path| context.config.resolve(path)).collect()
}

/// The flag's paths if there are any, else the file's.
fn chosen(context: &Context, flag: &[PathBuf], configured: &[PathBuf]) -> Vec<PathBuf> {
    if flag.is_empty() { resolved(context, configured) } else { flag.into() }
}

pub fn trust(context: &Context, flag: &[PathBuf]) -> Result<Trust> {
    let mut trust = Trust {
        roots: Roots::read(&chosen(context, flag, &context.config.scan.trust_roots))?,
        ..Trust::default()
    };
    for source in context
        .config
        .sources
        .iter()
        .filter(|source| source.require_signature || !source.trust_roots.is_empty())
    {
        let roots = Roots::read(&resolved(context, &source.trust_roots))?;
        if roots.is_empty() && trust.roots.is_empty() {
            return Err(Error::usage(format!(
                "the source `{}` requires signatures, and has no `trust_roots`",
                source.name
            )));
        }
        trust.sources.insert(source.name.clone(), (roots, source.require_signature));
    }
    Ok(trust)
}

/// Unless the flag names others, those of the file and those that `sync` keeps.
pub fn advisories(context: &Context, flag: &[PathBuf]) -> Result<Advisories> {
    let mut paths = chosen(context, flag, &context.config.scan.advisories);
    if let Some(store) = context.open_store().ok().filter(|_| flag.is_empty()) {
        paths.extend(crate::sync::held_advisories(&store, &context.config.sync.advisories));
    }
    let advisories = Advisories::load(&paths, context.user_cache_dir.as_deref())?;
    advisories.warnings.iter().for_each(|warning| context.console.warn(warning));
    Ok(advisories)
}
