//! Lift and its intervals.

mod scores_file;

pub use scores_file::{SCORES_FILE, write_scores_file};
