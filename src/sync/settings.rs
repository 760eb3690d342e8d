//! What to mirror, and within which limits.

use std::ffi::OsString;

use crate::net::git::Remote;
use crate::net::{HttpSettings, Token, Url};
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
