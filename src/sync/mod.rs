//! Mirrors sources into the store, and fetches a single one for a command that names it.

mod address;
mod audit;
mod clawhub;
mod clawhub_export;
mod clawhub_github;
mod entry;
mod fetch;
mod folder;
mod git;
mod ledger;
mod mirror;
pub mod replies;
mod run;
mod settings;
mod skills_sh;
mod swap;
mod tree;
mod web;
mod well_known;

pub use address::{Address, GitAddress, Shorthand};
pub use fetch::{Fetched, fetch};
pub use run::{Mirrored, Synced, mirrored, sync_all};
pub use settings::{Location, Registry, Settings, SourceSpec};
