//! Runs the real program on small folders.

mod audit;
mod compatibility;
mod curation;
mod duplicates;
mod evidence;
mod hardening;
mod history;
mod layers;
mod leaks;
mod packages;
mod registry;
mod review;
mod support;
mod triage;
mod trials;
