//! The vocabulary that every other module shares: rows, labels and errors.

mod change_rows;
pub mod column;
mod dedupe_answers;
mod dedupe_rows;
mod digest;
mod error;
mod fail_on;
mod labels;
mod lift_rows;
mod observer;
mod package_rows;
mod review_rows;
mod row;
mod run_rows;
mod source_rows;
mod supply_rows;
mod totals;

pub use change_rows::*;
pub use dedupe_answers::*;
pub use dedupe_rows::*;
pub use digest::Digest;
pub use error::{AtPath, Error, ErrorKind, Result};
pub use fail_on::{Condition, FailOn};
pub(crate) use labels::labels;
pub use labels::{CheckId, CheckStatus, Confidence, FileStatus, Severity, Verdict};
pub use lift_rows::*;
pub use observer::{Observer, Silent};
pub use package_rows::*;
pub use review_rows::*;
pub(crate) use row::row;
pub use row::{Row, Table};
pub use run_rows::*;
pub use source_rows::*;
pub use supply_rows::*;
pub use totals::*;
