//! Which skills are duplicates of which.

mod repetition;

pub use repetition::{Repetition, repetitions};
