//! A source as the operator declares it.

use std::path::{Path, PathBuf};

use crate::model::{Error, FOLDER_KIND, Result, Trust};

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SourceConfig {
    pub name: String,
    pub kind: Option<String>,
    pub trust: Option<Trust>,
    pub path: Option<PathBuf>,
    pub url: Option<String>,
    #[serde(rename = "ref")]
    pub reference: Option<String>,
    pub subfolder: Option<String>,
    /// The name of the variable, so that the file holds no secret.
    pub token_env: Option<String>,
    pub allow_private: Option<bool>,
    #[serde(default)]
    pub trust_roots: Vec<PathBuf>,
    #[serde(default)]
    pub require_signature: bool,
    /// Domains that its skills may send data to without waking anybody.
    #[serde(default)]
    pub known_hosts: Vec<String>,
}

/// What the words of a declaration refer to.
pub struct Surroundings<'a> {
    pub resolve: &'a dyn Fn(&Path) -> PathBuf,
    pub variable: &'a dyn Fn(&str) -> Option<String>,
    pub github_url: &'a str,
}

impl SourceConfig {
    /// The kind that was given, else the one that `path` or `url` implies.
    pub(super) fn kind_name(&self) -> Result<&str> {
        match (&self.kind, &self.path, &self.url) {
            (_, Some(_), Some(_)) => Err(Error::usage("give `path` or `url`, not both")),
            (Some(kind), ..) => Ok(kind.trim()),
            (None, Some(_), None) => Ok(FOLDER_KIND),
            (None, None, Some(url)) if url.contains("/.well-known/") => Ok("well-known"),
            (None, None, Some(_)) => Ok("git"),
            (None, None, None) => Err(Error::usage("give `path`, `url` or `kind`")),
        }
    }

    /// Those that are set, of the keys that only some kinds take.
    pub(super) fn special_keys(&self) -> impl Iterator<Item = &'static str> {
        let keys = [
            ("ref", self.reference.is_some()),
            ("subfolder", self.subfolder.is_some()),
            ("path", self.path.is_some()),
            ("url", self.url.is_some()),
            ("token_env", self.token_env.is_some()),
            ("allow_private", self.allow_private.is_some()),
        ];
        keys.into_iter().filter_map(|(key, is_set)| is_set.then_some(key))
    }
}
