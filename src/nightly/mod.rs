//! What carries over from one night to the next: the run to compare with, what is new since, and
//! how many runs to keep.

mod baseline;
mod compare;
mod prune;

pub use baseline::{baseline, set_baseline};
pub use compare::compare;
pub use prune::prune;
