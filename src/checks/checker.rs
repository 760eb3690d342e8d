//! What every check reads: the rules, and the operator's policy.

use std::path::Path;

use super::known_licenses::{Known, check_policy};
use crate::model::Result;
use crate::rules::{Policy, RuleSet};

pub struct Checker {
    pub rules: RuleSet,
    pub policy: Policy,
    pub(super) licenses: Known,
}

impl Checker {
    pub fn new(policy: Policy, cache_dir: Option<&Path>) -> Result<Self> {
        check_policy(&policy)?;
        Ok(Self { rules: RuleSet::load(&policy, cache_dir)?, policy, licenses: Known::load()? })
    }

    /// The same checks with no Hyperscan, to show that the prefilter misses nothing.
    #[cfg(feature = "internals")]
    pub fn without_prefilter(self) -> Self {
        Self { rules: self.rules.without_prefilter(), ..self }
    }
}
