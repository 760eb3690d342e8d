//! The `[eval]` section of `catalog.toml`. It names the variables that hold keys, never a key.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;

use super::sandbox_args::SandboxKind;
use crate::eval::agent::OutputForm;

#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EvalConfig {
    pub(super) endpoint: Option<String>,
    pub(super) key_env: Option<String>,
    pub(super) model: Option<String>,
    pub(super) judge_model: Option<String>,
    pub(super) max_tokens: Option<NonZeroU32>,
    pub(super) retries: Option<u32>,
    pub(super) agent: Option<String>,
    pub(super) timeout: Option<NonZeroU32>,
    pub(super) sandbox: Option<SandboxKind>,
    pub(super) image: Option<String>,
    pub(super) mounts: Vec<PathBuf>,
    pub(super) agents: BTreeMap<String, AgentConfig>,
}

/// `[eval.agents.NAME]`. Under a preset's name, it changes that preset.
#[derive(Default, Clone, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentConfig {
    pub(super) command: Option<String>,
    pub(super) output: Option<OutputForm>,
    pub(super) skills_dir: Option<String>,
    pub(super) model: Option<String>,
    pub(super) env: Vec<String>,
    pub(super) network: Option<bool>,
}
