//! Mirrors sources into the store, and fetches a single one for a command that names it.

mod address;
mod advisories;
mod audit;
mod checkout;
mod clawhub;
mod clawhub_export;
mod clawhub_github;
mod declared;
mod entry;
mod fetch;
mod folder;
mod git;
mod history;
mod kind;
mod ledger;
mod marketplace;
mod mirror;
pub mod replies;
mod run;
mod settings;
mod skills_sh;
mod swap;
mod tree;
mod web;
mod well_known;

pub use address::Shorthand;
pub use advisories::{held_advisories, refresh_advisories};
pub use declared::{SourceConfig, Surroundings};
pub use fetch::{Fetched, Fetcher};
pub use kind::SourceSpec;
pub use run::{Mirrored, Synced, mirrored, sync_all};
pub use settings::{Registry, Settings};

use crate::model::{Error, Result};

/// A new kind of source is a file with a `KIND`, named here.
const KINDS: &[kind::Kind] = &[folder::KIND, git::KIND, well_known::KIND, skills_sh::KIND, clawhub::KIND];

/// The declared sources, checked and ready to be synced.
pub fn specs(declared: &[SourceConfig], surroundings: &Surroundings) -> Result<Vec<SourceSpec>> {
    let mut specs: Vec<SourceSpec> = Vec::new();
    for source in declared {
        let spec = match specs.iter().any(|earlier| earlier.name.eq_ignore_ascii_case(&source.name)) {
            true => Err(Error::usage("two sources have this name")),
            false => SourceSpec::new(source, KINDS, surroundings),
        };
        specs.push(spec.map_err(|cause| Error::usage(format!("the source `{}`: {cause}", source.name)))?);
    }
    Ok(specs)
}
