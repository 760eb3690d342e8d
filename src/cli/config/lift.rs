//! `[lift]`.

use crate::lift::{ClusterBy, Method, Settings};

#[derive(Default, PartialEq, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LiftConfig {
    pub cluster: Option<ClusterBy>,
    pub confidence: Option<f64>,
    pub method: Option<Method>,
    pub seed: Option<u64>,
    pub resamples: Option<usize>,
    pub pass_k: Option<u32>,
    pub pass_threshold: Option<f64>,
}

impl LiftConfig {
    /// `base`, with what this gives laid over it.
    pub fn over(&self, base: Settings) -> Settings {
        Settings {
            cluster: self.cluster.unwrap_or(base.cluster),
            confidence: self.confidence.unwrap_or(base.confidence),
            method: self.method.unwrap_or(base.method),
            seed: self.seed.unwrap_or(base.seed),
            resamples: self.resamples.unwrap_or(base.resamples),
            pass_k: self.pass_k.or(base.pass_k),
            pass_threshold: self.pass_threshold.unwrap_or(base.pass_threshold),
            ..base
        }
    }
}
