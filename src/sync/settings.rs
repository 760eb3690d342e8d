//! What to mirror, and within which limits.

use std::ffi::OsString;
use std::path::PathBuf;

use super::GitAddress;
use crate::model::{SourceKind, Trust};
use crate::net::git::Remote;
use crate::net::{HttpSettings, Token, Url, shown_url};
use crate::skill::archive::Budget;

const MOST_FILES_IN_A_SKILL: usize = 10_000;

#[derive(Clone)]
pub struct Settings {
    pub sources_at_once: usize,
    /// For each source.
    pub connections: usize,
    /// Downloaded, and again unpacked.
    pub largest_skill: u64,
    /// Fetched, and again written out.
    pub largest_repository: u64,
    /// Where `owner/repo` is.
    pub github_url: String,
    pub http: HttpSettings,
    /// All of the environment that git sees when it fetches what a listing names.
    pub route_variables: Vec<(OsString, OsString)>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            sources_at_once: 4,
            connections: 4,
            largest_skill: 100 << 20,
            largest_repository: 2 << 30,
            github_url: "https://github.com".into(),
            http: HttpSettings::default(),
            route_variables: Vec::new(),
        }
    }
}

impl Settings {
    pub(super) fn skill_budget(&self) -> Budget {
        Budget { bytes: self.largest_skill, members: MOST_FILES_IN_A_SKILL }
    }

    pub(super) fn remote<'a>(&'a self, url: &'a str) -> Remote<'a> {
        Remote { url, anonymous: None, largest_pack: self.largest_repository, http: &self.http }
    }
}

/// A registry that is spoken to over HTTP.
#[derive(Clone)]
pub struct Registry {
    pub url: Url,
    pub token: Option<Token>,
    /// Whether it may point us at private addresses other than its own.
    pub allow_private: bool,
}

#[derive(Clone)]
pub enum Location {
    Folder(PathBuf),
    Git(GitAddress),
    WellKnown(Registry),
    SkillsSh(Registry),
    ClawHub(Registry),
}

impl Location {
    pub fn kind(&self) -> SourceKind {
        match self {
            Self::Folder(_) => SourceKind::Folder,
            Self::Git(_) => SourceKind::Git,
            Self::WellKnown(_) => SourceKind::WellKnown,
            Self::SkillsSh(_) => SourceKind::SkillsSh,
            Self::ClawHub(_) => SourceKind::ClawHub,
        }
    }

    pub(super) fn origin(&self) -> Option<String> {
        match self {
            Self::Folder(_) => None,
            Self::Git(address) => address.origin(),
            Self::WellKnown(at) | Self::SkillsSh(at) | Self::ClawHub(at) => Some(shown_url(&at.url)),
        }
    }

    /// Takes the source's own path out of a message: it may be personal.
    pub(super) fn hide_path(&self, message: &str) -> String {
        let path = match self {
            Self::Folder(path) if path.is_absolute() => path.to_string_lossy(),
            Self::Git(address) if address.origin().is_none() => {
                address.url.trim_start_matches("file://").into()
            }
            _ => return message.into(),
        };
        message.replace(&*path, &self.folder_name())
    }

    /// A source that is itself one skill must keep its folder's name, which the checks compare.
    pub(super) fn folder_name(&self) -> String {
        let name = match self {
            Self::Folder(path) => {
                std::path::absolute(path).ok().and_then(|path| super::tree::last_name(&path))
            }
            Self::Git(address) => Some(address.folder_name()),
            _ => None,
        };
        name.unwrap_or_else(|| "skills".into())
    }
}

#[derive(Clone)]
pub struct SourceSpec {
    /// Safe as a folder's name.
    pub name: String,
    pub trust: Trust,
    pub location: Location,
}
