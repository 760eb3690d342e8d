//! `[[sources]]` and `[sync]` in `catalog.toml`, and sources named on the command line.

use std::ffi::OsStr;
use std::num::{NonZeroU8, NonZeroU32};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::cli::Context;
use crate::cli::environment::{path_variable, variable};
use crate::model::{Error, Result, SourceKind, Trust};
use crate::net::git::ROUTE_VARIABLES;
use crate::net::{Token, web_url};
use crate::scan::Source;
use crate::store::Store;
use crate::sync::{self, Address, Fetched, GitAddress, Location, Registry, Settings, Shorthand, SourceSpec};

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SourceConfig {
    name: String,
    kind: Option<SourceKind>,
    trust: Option<Trust>,
    path: Option<PathBuf>,
    url: Option<String>,
    #[serde(rename = "ref")]
    reference: Option<String>,
    subfolder: Option<String>,
    /// The name of the variable, so that the file holds no secret.
    token_env: Option<String>,
    allow_private: Option<bool>,
}

#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SyncConfig {
    sources_at_once: Option<NonZeroU8>,
    connections: Option<NonZeroU8>,
    retries: Option<u8>,
    retry_wait_ms: Option<u32>,
    timeout_seconds: Option<NonZeroU32>,
    max_skill_mb: Option<NonZeroU32>,
    max_repository_mb: Option<NonZeroU32>,
    github_url: Option<String>,
}

pub(super) fn settings(context: &Context) -> Settings {
    let (file, default) = (&context.config.sync, Settings::default());
    let count = |set: Option<NonZeroU8>, default| set.map_or(default, |count| usize::from(count.get()));
    let bytes = |set: Option<NonZeroU32>, default| set.map_or(default, |mb| u64::from(mb.get()) << 20);
    let mut http = default.http;
    http.retries = file.retries.map_or(http.retries, u32::from);
    http.first_wait = file.retry_wait_ms.map_or(http.first_wait, |ms| Duration::from_millis(ms.into()));
    http.timeout =
        file.timeout_seconds.map_or(http.timeout, |seconds| Duration::from_secs(seconds.get().into()));
    Settings {
        sources_at_once: count(file.sources_at_once, default.sources_at_once),
        connections: count(file.connections, default.connections),
        largest_skill: bytes(file.max_skill_mb, default.largest_skill),
        largest_repository: bytes(file.max_repository_mb, default.largest_repository),
        github_url: variable("CATALOG_GITHUB_URL").or(file.github_url.clone()).unwrap_or(default.github_url),
        http,
        route_variables: ROUTE_VARIABLES
            .iter()
            .filter_map(|name| Some((name.into(), path_variable(name)?.into())))
            .collect(),
    }
}

impl SourceConfig {
    /// Its name and its `path`, if it has one.
    pub fn folder(&self, context: &Context) -> Option<(String, PathBuf)> {
        Some((self.name.clone(), context.config.resolve(self.path.as_ref()?)))
    }

    fn location(&self, context: &Context) -> Result<Location> {
        let kind = match (self.kind, &self.path, &self.url) {
            (_, Some(_), Some(_)) => return Err(Error::usage("give `path` or `url`, not both")),
            (Some(kind), ..) => kind,
            (None, Some(_), None) => SourceKind::Folder,
            (None, None, Some(url)) if url.contains("/.well-known/") => SourceKind::WellKnown,
            (None, None, Some(_)) => SourceKind::Git,
            (None, None, None) => return Err(Error::usage("give `path`, `url` or `kind`")),
        };
        let (is_git, is_local) = (kind == SourceKind::Git, kind == SourceKind::Folder);
        let misplaced = [
            ("ref", self.reference.is_some() && !is_git),
            ("subfolder", self.subfolder.is_some() && !is_git),
            ("path", self.path.is_some() && !(is_git || is_local)),
            ("token_env", self.token_env.is_some() && (is_git || is_local)),
            ("allow_private", self.allow_private.is_some() && (is_git || is_local)),
        ];
        if let Some((key, _)) = misplaced.iter().find(|(_, is_misplaced)| *is_misplaced) {
            return Err(Error::usage(format!("`{key}` does not apply to a {kind} source")));
        }
        match kind {
            SourceKind::Folder => {
                let path = self.path.as_ref().ok_or_else(|| Error::usage("`path` is missing"))?;
                Ok(Location::Folder(context.config.resolve(path)))
            }
            SourceKind::Git => self.git_address(context).map(Location::Git),
            SourceKind::WellKnown => self.registry(None).map(Location::WellKnown),
            SourceKind::SkillsSh => self.registry(Some("https://skills.sh")).map(Location::SkillsSh),
            SourceKind::ClawHub => self.registry(Some("https://clawhub.ai")).map(Location::ClawHub),
            SourceKind::Package => Err(Error::usage("a package is not synced: give it to `catalog scan`")),
        }
    }

    fn git_address(&self, context: &Context) -> Result<GitAddress> {
        let on_disk = |path: &Path| -> Result<GitAddress> {
            let path = std::path::absolute(context.config.resolve(path)).map_err(Error::usage)?;
            Ok(GitAddress::whole(path.to_string_lossy().into_owned()))
        };
        let address = match (&self.path, &self.url) {
            (Some(path), _) => on_disk(path)?,
            (_, Some(url)) if url.starts_with(['/', '.', '~']) => on_disk(Path::new(url))?,
            (_, Some(url)) => GitAddress::parse(url, Shorthand::Allowed, &settings(context).github_url)?
                .ok_or_else(|| Error::usage("`url` is neither a git URL nor `owner/repo`"))?,
            (None, None) => return Err(Error::usage("`url` is missing")),
        };
        address.narrowed(
            self.reference.as_deref().unwrap_or_default(),
            self.subfolder.as_deref().unwrap_or_default(),
        )
    }

    fn registry(&self, default_url: Option<&str>) -> Result<Registry> {
        let url =
            web_url(self.url.as_deref().or(default_url).ok_or_else(|| Error::usage("`url` is missing"))?)?;
        let token = self.token_env.as_deref().and_then(variable).map(|secret| Token::new(&url, &secret));
        Ok(Registry { url, token, allow_private: self.allow_private.unwrap_or(false) })
    }
}

fn specs(context: &Context) -> Result<Vec<SourceSpec>> {
    let mut specs: Vec<SourceSpec> = Vec::new();
    for source in &context.config.sources {
        let name = &source.name;
        let refuse = |cause: &dyn std::fmt::Display| Error::usage(format!("the source `{name}`: {cause}"));
        let is_allowed = |c: char| c.is_alphanumeric() || "._-".contains(c);
        if !name.starts_with(char::is_alphanumeric) || !name.chars().all(is_allowed) || name.len() > 100 {
            return Err(refuse(&"a name is a letter or digit, then up to 99 more, or `.`, `_` and `-`"));
        }
        if specs.iter().any(|earlier| earlier.name.eq_ignore_ascii_case(name)) {
            return Err(refuse(&"two sources have this name"));
        }
        let location = source.location(context).map_err(|cause| refuse(&cause))?;
        specs.push(SourceSpec {
            name: name.clone(),
            trust: source.trust.unwrap_or(Trust::Community),
            location,
        });
    }
    Ok(specs)
}

/// The configured sources, of which there must be one.
pub(super) fn required(context: &Context) -> Result<Vec<SourceSpec>> {
    if context.config.sources.is_empty() {
        return Err(Error::usage(
            "there are no sources. List them in catalog.toml, or in the file given to --config:\n\n\
             [[sources]]\nname = \"mine\"\npath = \"skills\"",
        ));
    }
    specs(context)
}

/// A token that was asked for and is not there is a mistake in the settings.
pub(super) fn missing_token(context: &Context, name: &str) -> Option<Error> {
    let source = context.config.sources.iter().find(|source| source.name == name)?;
    let is_missing = source.token_env.as_deref().is_some_and(|name| variable(name).is_none());
    is_missing
        .then(|| Error::usage(format!("the source `{name}`: the variable that `token_env` names is not set")))
}

fn fetch(context: &Context, argument: &OsStr, shorthand: Shorthand) -> Result<Fetched> {
    let settings = settings(context);
    let address = Address::parse(argument, shorthand, &settings.github_url)?;
    sync::fetch(&address, &specs(context)?, &settings, context.console)
}

/// Brings a folder, package, git URL or `owner/repo` onto local disk.
pub fn fetch_source(context: &Context, argument: &OsStr) -> Result<Fetched> {
    fetch(context, argument, Shorthand::Allowed)
}

/// As [`fetch_source`], but a path that does not exist stays an error: GitHub needs `github:`.
pub fn fetch_path(context: &Context, argument: &OsStr) -> Result<Fetched> {
    fetch(context, argument, Shorthand::NeedsPrefix)
}

/// The configured sources as the last sync left them in `store`.
pub fn mirrored_sources(context: &Context, store: &Store) -> Result<Vec<Source>> {
    crate::nightly::mirrored_sources(store, &required(context)?, context.console)
}
