//! `[nightly]`.

use std::num::NonZeroUsize;

use crate::model::FailOn;
use crate::nightly::Stage;
use crate::triage::WebhookFormat;

#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NightlyConfig {
    pub keep: Option<NonZeroUsize>,
    pub fail_on: FailOn,
    pub skip: Vec<Optional>,
    pub webhook: Option<String>,
    pub webhook_format: Option<WebhookFormat>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Optional {
    Sync,
    Dedupe,
    Lift,
    Review,
    Report,
}

impl Optional {
    pub fn stage(&self) -> Stage {
        match self {
            Self::Sync => Stage::Sync,
            Self::Dedupe => Stage::Dedupe,
            Self::Lift => Stage::Lift,
            Self::Review => Stage::Review,
            Self::Report => Stage::Report,
        }
    }
}
