//! A text outside any skill that an agent puts in its prompt.

use super::kind::Kind;
use crate::model::PackageKind;

/// A repository's AGENTS.md is not installed with its skills, so it is read only when it is named, or is
/// this machine's.
pub(super) const KIND: Kind = Kind {
    label: PackageKind::Instructions,
    markers: &["DESCRIPTION.md"],
    used_as: None,
    claim: |_, _| true,
};

pub(super) const NAMES: [&str; 7] = [
    "AGENTS.md",
    "CLAUDE.md",
    "CLAUDE.local.md",
    "GEMINI.md",
    "SOUL.md",
    ".cursorrules",
    "copilot-instructions.md",
];
