//! `scan`, `validate` and `rules`.

mod fixtures;
mod rule_examples;
