//! What a skill or a package brings with it: hooks and servers, dependencies, and a signature.

mod advisories;
mod commands;
mod dependencies;
mod launches;
mod manifests;
mod requirement;
mod signature;

pub(super) use advisories::{check_advisories, dependency_rows};
pub(super) use dependencies::note_dependencies;
pub(super) use launches::check_launches;
pub(super) use signature::check_signature;
