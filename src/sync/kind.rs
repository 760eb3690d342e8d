//! What a kind of source must supply, and a declaration resolved by its kind.

use std::sync::Arc;

use super::address::Address;
use super::declared::{SourceConfig, Surroundings};
use super::entry::Listing;
use super::mirror::Mirror;
use super::settings::Registry;
use crate::model::{Error, Result, Trust};
use crate::net::{Token, shown_url, web_url};

/// The keys of a kind that is spoken to over HTTP.
pub(super) const REGISTRY_KEYS: &[&str] = &["url", "token_env", "allow_private"];

pub(super) type Located = Result<Arc<dyn Location>>;
type SyncRegistry = fn(&Mirror, &Registry) -> Result<Listing>;

pub(super) struct Kind {
    /// In `catalog.toml`, and in the `sources` table.
    pub name: &'static str,
    /// Which of [`SourceConfig::special_keys`] it takes.
    pub keys: &'static [&'static str],
    pub locate: fn(&SourceConfig, &Surroundings) -> Located,
}

/// Where one source is, and how it is mirrored.
pub(super) trait Location: Send + Sync {
    fn sync(&self, mirror: &Mirror) -> Result<Listing>;

    /// Its public address.
    fn origin(&self) -> Option<String> {
        None
    }

    /// Its place on this machine, which may be personal.
    fn private_path(&self) -> Option<String> {
        None
    }

    /// A source that is itself one skill must keep its folder's name, which the checks compare.
    fn own_folder(&self) -> Option<String> {
        None
    }

    /// Whether what a command line names is a part of this source, and so has its trust.
    fn holds(&self, _address: &Address) -> bool {
        false
    }
}

struct OverHttp {
    registry: Registry,
    sync: SyncRegistry,
}

impl Location for OverHttp {
    fn sync(&self, mirror: &Mirror) -> Result<Listing> {
        (self.sync)(mirror, &self.registry)
    }

    fn origin(&self) -> Option<String> {
        Some(shown_url(&self.registry.url))
    }
}

pub(super) fn locate_registry(
    source: &SourceConfig,
    surroundings: &Surroundings,
    default_url: Option<&str>,
    sync: SyncRegistry,
) -> Located {
    let url =
        web_url(source.url.as_deref().or(default_url).ok_or_else(|| Error::usage("`url` is missing"))?)?;
    let secret = source.token_env.as_deref().and_then(surroundings.variable);
    let token = secret.map(|secret| Token::new(&url, &secret));
    let registry = Registry { url, token, allow_private: source.allow_private.unwrap_or(false) };
    Ok(Arc::new(OverHttp { registry, sync }))
}

#[derive(Clone)]
pub struct SourceSpec {
    /// Safe as a folder's name.
    pub name: String,
    pub trust: Trust,
    pub(super) kind: &'static str,
    pub(super) allows_private: bool,
    pub(super) location: Arc<dyn Location>,
}

impl SourceSpec {
    pub(super) fn new(source: &SourceConfig, kinds: &[Kind], surroundings: &Surroundings) -> Result<Self> {
        let name = &source.name;
        let is_allowed = |c: char| c.is_alphanumeric() || "._-".contains(c);
        if !name.starts_with(char::is_alphanumeric) || !name.chars().all(is_allowed) || name.len() > 100 {
            return Err(Error::usage("a name is a letter or digit, then up to 99 more, or `.`, `_` and `-`"));
        }
        let wanted = source.kind_name()?;
        let kind = kinds.iter().find(|kind| kind.name.eq_ignore_ascii_case(wanted)).ok_or_else(|| {
            let known: Vec<&str> = kinds.iter().map(|kind| kind.name).collect();
            Error::usage(format!("the kind `{wanted}` is not one of {}", known.join(", ")))
        })?;
        if let Some(key) = source.special_keys().find(|key| !kind.keys.contains(key)) {
            return Err(Error::usage(format!("`{key}` does not apply to a {} source", kind.name)));
        }
        Ok(Self {
            name: name.clone(),
            trust: source.trust.unwrap_or(Trust::Community),
            kind: kind.name,
            allows_private: source.allow_private.unwrap_or(false),
            location: (kind.locate)(source, surroundings)?,
        })
    }

    pub(super) fn folder_name(&self) -> String {
        self.location.own_folder().unwrap_or_else(|| "skills".into())
    }

    /// Takes the source's own path out of a message.
    pub(super) fn hide_path(&self, message: &str) -> String {
        let hide = |path: String| message.replace(&path, &self.folder_name());
        self.location.private_path().map_or_else(|| message.into(), hide)
    }
}
