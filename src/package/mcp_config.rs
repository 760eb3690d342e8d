//! A list of MCP servers that is in no plugin.

use super::kind::{Kind, Use};
use crate::model::PackageKind;

pub(super) const KIND: Kind = Kind {
    label: PackageKind::McpConfig,
    markers: &[
        ".mcp.json",
        "mcp.json",
        ".cursor/mcp.json",
        ".vscode/mcp.json",
        ".github/mcp.json",
        ".copilot/mcp-config.json",
        "claude_desktop_config.json",
    ],
    used_as: Some(Use::Servers),
    claim: super::scripts::claim_started,
};
