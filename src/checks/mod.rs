//! The checks: bytes in, findings out. No I/O.
//!
//! [`Checker::check_file`] looks at one file and knows nothing of its skill, so its result can be
//! cached by content. [`Checker::judge`] puts a skill's file reports together.

mod checker;
mod document;
mod file;
mod file_report;
mod hits;
mod judge;
mod kind;
mod known_licenses;
mod license;
mod license_text;
mod lint;
mod manifest;
mod names;
mod package;
mod pass;
mod pii;
mod quality;
mod schema;
mod scripts;
mod secrets;
mod security;
mod skill_files;
mod supply;
mod unicode;
mod verdict;

pub use checker::Checker;
pub use file_report::FileReport;
pub use kind::FileKind;
pub use known_licenses::license_of_text;
pub use license::shares_a_license;
pub use package::Unfetched;
pub use skill_files::{CheckedFile, Repetition, SkillFiles, Supply};
pub use verdict::inherit_from_nested;
