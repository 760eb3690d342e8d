//! `scan`, `validate` and `rules`.

mod analyser;
mod bad_input;
mod baselines;
pub mod fixtures;
mod gate;
mod incremental;
mod policy;
mod reading;
mod reports;
mod rewrites;
mod rule_examples;
mod stand_ins;
mod store;
mod unread;
mod verdicts;
