//! `[gate]`.

use std::num::NonZeroU64;
use std::time::Duration;

use crate::gate::{Kind, Limits, TestCommand};

const TEST_SECONDS: u64 = 600;

#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GateConfig {
    /// For skills; a description keeps its own limit.
    max_characters: Option<usize>,
    max_growth: Option<f64>,
    min_similarity: Option<f64>,
    test: Option<String>,
    test_timeout: Option<NonZeroU64>,
}

impl GateConfig {
    pub fn limits(&self, kind: Kind) -> Limits {
        let usual = Limits::of(kind);
        Limits {
            max_characters: self
                .max_characters
                .filter(|_| kind == Kind::Skill)
                .unwrap_or(usual.max_characters),
            max_growth_percent: self.max_growth.unwrap_or(usual.max_growth_percent),
            min_similarity: self.min_similarity.unwrap_or(usual.min_similarity),
        }
    }

    pub fn test(&self, line: Option<&str>, seconds: Option<NonZeroU64>) -> Option<TestCommand> {
        let time_limit = Duration::from_secs(seconds.or(self.test_timeout).map_or(TEST_SECONDS, u64::from));
        line.or(self.test.as_deref()).map(|line| TestCommand { line: line.into(), time_limit })
    }
}
