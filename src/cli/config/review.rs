//! `[review]`. It names the variable that holds a key, never a key.

use std::num::{NonZeroU8, NonZeroU32};

#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReviewConfig {
    pub endpoint: Option<String>,
    pub key_env: Option<String>,
    pub model: Option<String>,
    pub budget: Option<NonZeroU32>,
    pub part_tokens: Option<u32>,
    pub max_tokens: Option<NonZeroU32>,
    pub concurrency: Option<NonZeroU8>,
    pub retries: Option<u32>,
    pub timeout: Option<NonZeroU32>,
}
