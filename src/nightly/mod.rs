//! What carries over from one night to the next: the run to compare with, and how many runs to keep.

mod baseline;
mod prune;

pub use baseline::{baseline, set_baseline};
pub use prune::prune;
