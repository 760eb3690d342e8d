//! `scan`, `validate` and `rules`.

mod analyser;
mod authors;
mod bad_input;
mod baselines;
mod fix;
pub mod fixtures;
mod gate;
mod incremental;
mod licenses;
mod policy;
mod reading;
mod reports;
mod rewrites;
mod rule_examples;
mod stand_ins;
mod store;
mod unread;
mod verdicts;
