//! Runs the real program on small folders.

mod audit;
mod curation;
mod duplicates;
mod evidence;
mod history;
mod registry;
mod support;
mod trials;
