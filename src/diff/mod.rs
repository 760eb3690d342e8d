//! What changed between two runs, and which changes are rug pulls.

mod attribution;
mod change;
mod identity;
mod packages;
mod pairing;
mod past;
mod record;
mod rug_pull;
mod runs;
mod side;

pub use change::compare_reports;
pub use packages::without_release;
pub use past::forget_run;
pub use record::{Previous, find_run, previous_run, record, recorded_rows, rows_up_to};
pub use runs::{Rescan, compare};
