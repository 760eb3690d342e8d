//! How scores are grouped and how their intervals are made.

use crate::model::{Error, Result, labels};

const RESAMPLES: std::ops::RangeInclusive<usize> = 200..=1_000_000;

labels! {
    /// What is taken to be independent.
    pub enum ClusterBy {
        Skill = "skill",
        Component = "component",
        Case = "case",
    }
}

labels! {
    pub enum GroupBy {
        Skill = "skill",
        Component = "component",
        Agent = "agent",
        Model = "model",
        /// Each version of each skill, and not only the one that speaks for it.
        Version = "version",
        /// Always grouped by; naming it changes nothing.
        Dimension = "dimension",
    }
}

labels! {
    pub enum Method {
        Cr2 = "cr2",
        Cr1 = "cr1",
        Bootstrap = "bootstrap",
    }
}

#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct Settings {
    pub cluster: ClusterBy,
    pub by: Vec<GroupBy>,
    /// Between 0.5 and 1.
    pub confidence: f64,
    pub method: Method,
    pub seed: u64,
    pub resamples: usize,
    /// The score, from 0 to 100, at which an attempt passes.
    pub pass_threshold: f64,
    /// The k of pass@k. `None` uses every attempt.
    pub pass_k: Option<u32>,
    /// Gives one row for all dimensions together, under this name.
    pub dimensions_as: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            cluster: ClusterBy::Skill,
            by: Vec::new(),
            confidence: 0.95,
            method: Method::Cr2,
            seed: 0,
            resamples: 2000,
            pass_threshold: 50.0,
            pass_k: None,
            dimensions_as: None,
        }
    }
}

impl Settings {
    pub fn by_skill() -> Self {
        Self { by: vec![GroupBy::Skill], ..Self::default() }
    }

    pub fn groups_by(&self, field: GroupBy) -> bool {
        self.by.contains(&field) || (field == GroupBy::Skill && self.by.contains(&GroupBy::Version))
    }

    /// Refuses values out of range. A confidence may be given as a percentage.
    pub fn checked(mut self) -> Result<Self> {
        let given = self.confidence;
        if given >= 50.0 {
            self.confidence = super::rounded(given / 100.0);
        }
        let fault = if !(0.5..=0.999_999).contains(&self.confidence) {
            format!("confidence is {given}; give a level from 0.5 to below 1, such as 0.95")
        } else if !RESAMPLES.contains(&self.resamples) {
            format!("resamples is {}; give {} to {}", self.resamples, RESAMPLES.start(), RESAMPLES.end())
        } else if !(self.pass_threshold > 1.0 && self.pass_threshold <= 100.0) {
            format!("the pass threshold is {}; give points above 1 and up to 100", self.pass_threshold)
        } else if self.pass_k == Some(0) {
            "the k of pass@k must be 1 or more".into()
        } else {
            return Ok(self);
        };
        Err(Error::usage(fault))
    }
}
