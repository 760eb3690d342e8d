//! `[eval]`. It names the variables that hold keys, never a key.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;

use crate::eval::agent::OutputForm;

#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EvalConfig {
    pub endpoint: Option<String>,
    pub key_env: Option<String>,
    pub model: Option<String>,
    pub judge_model: Option<String>,
    pub max_tokens: Option<NonZeroU32>,
    pub retries: Option<u32>,
    pub agent: Option<String>,
    pub timeout: Option<NonZeroU32>,
    pub sandbox: Option<SandboxKind>,
    pub image: Option<String>,
    pub mounts: Vec<PathBuf>,
    pub agents: BTreeMap<String, AgentConfig>,
}

/// `[eval.agents.NAME]`. Under a preset's name, it changes that preset.
#[derive(Default, Clone, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentConfig {
    pub command: Option<String>,
    pub output: Option<OutputForm>,
    pub skills_dir: Option<String>,
    pub model: Option<String>,
    pub env: Vec<String>,
    pub network: Option<bool>,
}

#[derive(Clone, Copy, clap::ValueEnum, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SandboxKind {
    #[value(alias = "bwrap")]
    Bubblewrap,
    Docker,
    Podman,
}
