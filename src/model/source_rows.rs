//! Where a run's skills came from.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{SkillRow, labels, row};

labels! {
    pub enum Trust {
        Community = "community",
        Trusted = "trusted",
    }
}

/// The one kind of source whose files are the operator's own. `sync` names the others.
pub const FOLDER_KIND: &str = "folder";

labels! {
    pub enum SourceStatus {
        Fresh = "fresh",
        /// The listing was read, but some entries could not be fetched and keep their last copy.
        Partial = "partial",
        /// The source failed. Its skills are the last copy, if there is one.
        Stale = "stale",
    }
}

row! {
    #[derive(serde::Deserialize)]
    pub struct SourceRow in "sources" {
        source: String,
        kind: String,
        trust: Trust,
        /// Null for a local path, which may be personal.
        origin: Option<String>,
        revision: Option<String>,
        status: SourceStatus,
        /// When its listing was last read whole.
        synced_at: Option<Timestamp>,
        error: Option<String>,
        /// Entries in the listing: skills, but repositories for skills.sh.
        listed: Option<i64>,
        /// Entries that the mirror holds.
        mirrored: Option<i64>,
        failed: Option<i64>,
    }
}

impl SourceRow {
    /// A source that is read where it lies.
    pub fn local(name: &str) -> Self {
        Self {
            source: name.into(),
            kind: FOLDER_KIND.into(),
            trust: Trust::Community,
            origin: None,
            revision: None,
            status: SourceStatus::Fresh,
            synced_at: None,
            error: None,
            listed: None,
            mirrored: None,
            failed: None,
        }
    }
}

/// What is known of one folder of a source, and so of every skill in it.
#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct Origin {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    /// By a skill's name or folder name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub installs: BTreeMap<String, i64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub stale: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_repository: bool,
    /// The digest of the folder as `sync` wrote it. Unknown while it is being replaced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub written: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Provenance {
    pub source: SourceRow,
    /// By path from the source's root.
    pub folders: BTreeMap<String, Origin>,
    /// In a source with no mirror, the path of the folder that is a whole repository.
    pub repository: Option<String>,
}

impl Provenance {
    pub fn local(name: &str) -> Self {
        Self { source: SourceRow::local(name), folders: BTreeMap::new(), repository: None }
    }

    pub fn is_repository(&self, path: &str) -> bool {
        self.repository.as_deref() == Some(path)
            || self.folders.get(path).is_some_and(|origin| origin.is_repository)
    }

    /// Fills in the columns that do not follow from a skill's content.
    pub fn stamp(&self, skill: &mut SkillRow) {
        let path = skill.path.as_str();
        let above = std::iter::successors(Some(path), |path| Some(path.rsplit_once('/')?.0));
        let unknown = Origin::default();
        let origin = above.chain(["."]).find_map(|folder| self.folders.get(folder)).unwrap_or(&unknown);
        let names = [path.rsplit('/').next(), skill.name.as_deref()];
        skill.installs = names.into_iter().flatten().find_map(|name| origin.installs.get(name).copied());
        skill.origin = origin.url.clone().or_else(|| self.source.origin.clone());
        skill.revision = origin.revision.clone().or_else(|| self.source.revision.clone());
        skill.stale = origin.stale || self.source.status == SourceStatus::Stale;
    }
}
