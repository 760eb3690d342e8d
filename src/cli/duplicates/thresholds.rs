//! The threshold flags, and their fall-backs in `catalog.toml`.

use std::str::FromStr;

use super::DedupeConfig;
use crate::dedupe::Thresholds;

/// A number in (0, 1].
#[derive(Debug, Clone, Copy, serde::Deserialize)]
#[serde(try_from = "f64")]
pub struct Threshold(pub f64);

impl Threshold {
    pub const DEFAULT: Self = Self(0.9);
}

impl TryFrom<f64> for Threshold {
    type Error = String;

    fn try_from(value: f64) -> Result<Self, String> {
        if value > 0.0 && value <= 1.0 {
            return Ok(Self(value));
        }
        Err("a threshold must be above 0 and at most 1. For 90%, give 0.9".into())
    }
}

impl FromStr for Threshold {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.trim().parse().unwrap_or(f64::NAN).try_into()
    }
}

#[derive(Default, clap::Args)]
pub struct ThresholdArgs {
    /// How alike two skills must be, above 0 and at most 1 [default: 0.9]
    #[arg(long, allow_negative_numbers = true, value_name = "T")]
    threshold: Option<Threshold>,
    /// For copies alone: the Jaccard index of the bodies' five-word runs
    #[arg(long, allow_negative_numbers = true, value_name = "T")]
    copy_threshold: Option<Threshold>,
    /// For overlaps alone: the cosine of the embedded names and descriptions
    #[arg(long, allow_negative_numbers = true, value_name = "T")]
    overlap_threshold: Option<Threshold>,
}

impl ThresholdArgs {
    pub fn resolve(&self, config: &DedupeConfig) -> Thresholds {
        let pick = |flag: Option<Threshold>, file| {
            flag.or(self.threshold).or(file).or(config.threshold).unwrap_or(Threshold::DEFAULT).0
        };
        Thresholds {
            copy: pick(self.copy_threshold, config.copy_threshold),
            overlap: pick(self.overlap_threshold, config.overlap_threshold),
        }
    }
}
