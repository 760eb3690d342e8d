//! Who signed a skill, and what it installs.

use jiff::Timestamp;

use super::{labels, row};

labels! {
    pub enum Signature {
        Verified = "verified",
        /// Intact, but from no trusted root.
        Untrusted = "untrusted",
        /// The files are not those signed.
        Modified = "modified",
        Invalid = "invalid",
    }
}

impl Signature {
    pub fn is_broken(self) -> bool {
        matches!(self, Self::Modified | Self::Invalid)
    }
}

labels! {
    /// By OSV's names.
    pub enum Ecosystem {
        PyPi = "PyPI",
        Npm = "npm",
    }
}

impl Ecosystem {
    /// The one spelling of a package's name. PyPI's is that of PEP 503.
    pub fn normalise(self, name: &str) -> String {
        match self {
            Self::Npm => name.into(),
            Self::PyPi => {
                let parts = name.split(['-', '_', '.']).filter(|part| !part.is_empty());
                parts.collect::<Vec<_>>().join("-").to_ascii_lowercase()
            }
        }
    }
}

row! {
    pub struct DependencyRow in "dependencies" {
        /// One of these two is null.
        skill_id: Option<String>,
        package_id: Option<String>,
        ecosystem: Ecosystem,
        name: String,
        /// Null unless it is pinned.
        version: Option<String>,
        file: String,
        line: i64,
    }
}

/// The advisories that a run matched dependencies against.
#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct AdvisoryStock {
    pub records: u64,
    /// When the newest was last changed.
    pub newest: Option<Timestamp>,
}
