//! The findings that the operator has accepted, each for one skill.

mod binding;
mod file;
mod migration;

pub use binding::Whereabouts;
pub use file::write;
pub use migration::Originals;

use crate::model::FindingRow;

#[derive(Debug, Default)]
pub struct Baseline {
    skills: Vec<Recorded>,
    /// Kept apart, since a skill and a plugin may have one id.
    packages: Option<Box<Self>>,
}

/// One skill of a baseline.
#[derive(Debug, Default)]
pub struct Recorded {
    id: String,
    /// As it was reached when the baseline was written.
    folder: Option<String>,
    origin: Option<String>,
    /// The real folder that its id or `folder` leads to today.
    home: Option<std::path::PathBuf>,
    entries: Vec<Entry>,
    /// Its fingerprints are of 0.1.0's excerpts.
    needs_migration: bool,
}

#[derive(Debug)]
struct Entry {
    fingerprint: String,
    rule: Option<String>,
    file: Option<String>,
}

impl Baseline {
    pub fn is_empty(&self) -> bool {
        self.skills.is_empty()
    }

    /// Each skill's id with each of its fingerprints, in order.
    pub fn listing(&self) -> Vec<(&str, &str)> {
        let entries =
            self.skills.iter().flat_map(|skill| skill.entries.iter().map(move |entry| (skill, entry)));
        let mut listing: Vec<_> = entries.map(|(skill, entry)| (&*skill.id, &*entry.fingerprint)).collect();
        listing.extend(self.packages.iter().flat_map(|packages| packages.listing()));
        listing.sort_unstable();
        listing
    }
}

impl Recorded {
    /// Marks as suppressed those of its skill's findings that it accepts.
    pub fn accept(&self, findings: &mut [FindingRow], originals: &Originals) {
        let mut unmatched: foldhash::HashMap<&str, &Entry> =
            self.entries.iter().map(|entry| (&*entry.fingerprint, entry)).collect();
        for finding in &mut *findings {
            finding.suppressed |= unmatched.remove(&*finding.fingerprint).is_some();
        }
        if self.needs_migration && !unmatched.is_empty() {
            migration::accept(unmatched.into_values().collect(), findings, originals);
        }
    }
}
