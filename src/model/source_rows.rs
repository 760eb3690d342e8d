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

pub const GIT_KIND: &str = "git";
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

/// What a registry or a repository says of one skill.
#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct Pedigree {
    pub owner: Option<String>,
    /// That of its repository's root.
    pub license: Option<String>,
    pub first_seen: Option<Timestamp>,
    pub updated_at: Option<Timestamp>,
}

/// By a skill's path from some folder, which is itself `.`.
pub type Pedigrees = BTreeMap<String, Pedigree>;

impl Pedigree {
    /// For a folder that is this one skill.
    pub fn alone(self) -> Pedigrees {
        [(".".into(), self)].into()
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
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub pedigrees: Pedigrees,
    /// Of the marketplace's entry that it was fetched for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub listed_as: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Provenance {
    pub source: SourceRow,
    /// By path from the source's root.
    pub folders: BTreeMap<String, Origin>,
    /// In a source with no mirror, the path of the folder that is a whole repository.
    pub repository: Option<String>,
    /// For a source that was fetched for one command, and so has no `folders`.
    pub pedigrees: Pedigrees,
}

/// What `map` has for `path`, or for the nearest folder above it, and that one's key.
fn nearest<'m, T>(map: &'m BTreeMap<String, T>, path: &str) -> Option<(&'m String, &'m T)> {
    let above = std::iter::successors(Some(path), |path| Some(path.rsplit_once('/')?.0));
    above.chain(["."]).find_map(|folder| map.get_key_value(folder))
}

impl Provenance {
    pub fn local(name: &str) -> Self {
        Self {
            source: SourceRow::local(name),
            folders: BTreeMap::new(),
            repository: None,
            pedigrees: Pedigrees::new(),
        }
    }

    pub fn is_repository(&self, path: &str) -> bool {
        self.repository.as_deref() == Some(path)
            || self.folders.get(path).is_some_and(|origin| origin.is_repository)
    }

    pub fn pedigree(&self, path: &str) -> Option<&Pedigree> {
        let found = match nearest(&self.folders, path) {
            Some((folder, origin)) if folder == "." => nearest(&origin.pedigrees, path),
            Some((folder, origin)) => {
                nearest(&origin.pedigrees, path[folder.len()..].trim_start_matches('/'))
            }
            None => nearest(&self.pedigrees, path),
        };
        found.map(|(_, pedigree)| pedigree)
    }

    /// Fills in the columns that do not follow from a skill's content.
    pub fn stamp(&self, skill: &mut SkillRow) {
        let path = skill.path.as_str();
        let unknown = Origin::default();
        let origin = nearest(&self.folders, path).map_or(&unknown, |(_, origin)| origin);
        let names = [path.rsplit('/').next(), skill.name.as_deref()];
        skill.installs = names.into_iter().flatten().find_map(|name| origin.installs.get(name).copied());
        skill.origin = origin.url.clone().or_else(|| self.source.origin.clone());
        skill.revision = origin.revision.clone().or_else(|| self.source.revision.clone());
        skill.stale = origin.stale || self.source.status == SourceStatus::Stale;
    }
}
