//! Does a skill help? Scores in, and lift with honest intervals out.

mod columns;
mod holdings;
mod import;
mod kept_grouping;
mod link;
mod merge;
mod parquet_file;
mod places;
mod scores_file;
mod settings;
mod standing;
mod stats;
mod stored;
mod weighing;

#[cfg(feature = "internals")]
pub use import::parse_benchmark_md;
pub use import::{ArmFolders, ImportSettings, ImportTotals, Input, read_scores};
pub use scores_file::{SCORES_FILE, write_scores_file};
pub use settings::{ClusterBy, GroupBy, Method, Settings};
pub use stats::summarise_rows;
pub use stored::{Asker, LiftJob, LiftSummary, lift_of_skill, stored_scores, summarise_store, update_store};
pub use weighing::{Weighing, lift_shown, weigh};

/// The dimension of scores that name none.
const OVERALL: &str = "overall";

/// Drops the noise of binary fractions, so that 0.57 of 100 is 57.
fn rounded(number: f64) -> f64 {
    (number * 1e9).round() / 1e9 + 0.0
}
