//! An agent's settings, for one user or one project.

use super::kind::{Kind, Use};
use crate::model::PackageKind;

pub(super) const KIND: Kind = Kind {
    label: PackageKind::AgentSettings,
    markers: &[
        ".claude/settings.json",
        ".claude/settings.local.json",
        ".claude.json",
        "managed-settings.json",
        ".codex/config.toml",
        ".codex/hooks.json",
        ".cursor/hooks.json",
        ".cursor/cli.json",
        ".cursor/cli-config.json",
        ".gemini/settings.json",
        ".copilot/config.json",
        ".copilot/settings.json",
        ".copilot/hooks/*.json",
        ".github/hooks/*.json",
        ".github/copilot/settings.json",
        ".openclaw/openclaw.json",
        ".hermes/config.yaml",
    ],
    used_as: Some(Use::Config),
    claim: super::scripts::claim_started,
};
