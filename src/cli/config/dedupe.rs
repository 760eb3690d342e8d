//! `[dedupe]`.

use std::str::FromStr;

use crate::model::OverlapIndex;

#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DedupeConfig {
    pub threshold: Option<Threshold>,
    pub copy_threshold: Option<Threshold>,
    pub overlap_threshold: Option<Threshold>,
    pub model: Option<String>,
    pub semantic: Option<bool>,
    pub index: Option<OverlapIndex>,
}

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
