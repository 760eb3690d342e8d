//! The checks: bytes in, findings out. No I/O.
//!
//! [`Checker::check_file`] looks at one file and knows nothing of its skill, so its result can be
//! cached by content. [`Checker::judge`] puts a skill's file reports together.

mod document;
mod file;
mod file_report;
mod hits;
mod judge;
mod kind;
mod license;
mod lint;
mod manifest;
mod names;
mod pii;
mod quality;
mod schema;
mod secrets;
mod security;
mod unicode;
mod verdict;

use std::path::Path;

pub use file_report::FileReport;
pub use judge::{CheckedFile, Repetition, SkillFiles};
pub use kind::FileKind;
pub use verdict::inherit_from_nested;

use crate::model::Result;
use crate::rules::{Policy, RuleSet};

pub struct Checker {
    pub rules: RuleSet,
    pub policy: Policy,
    licenses: license::Known,
    vendors: security::Vendors,
}

impl Checker {
    pub fn new(policy: Policy, cache_dir: Option<&Path>) -> Result<Self> {
        license::check_policy(&policy)?;
        Ok(Self {
            rules: RuleSet::load(&policy, cache_dir)?,
            policy,
            licenses: license::Known::load()?,
            vendors: security::Vendors::load()?,
        })
    }

    /// The same checks with no Hyperscan, to show that the prefilter misses nothing.
    #[cfg(feature = "internals")]
    pub fn without_prefilter(self) -> Self {
        Self { rules: self.rules.without_prefilter(), ..self }
    }
}
