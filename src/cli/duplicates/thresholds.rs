//! The threshold flags, and their fall-backs in `catalog.toml`.

use crate::cli::config::dedupe::{DedupeConfig, Threshold};
use crate::dedupe::Thresholds;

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
