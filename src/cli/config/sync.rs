//! `[sync]`.

use std::num::{NonZeroU8, NonZeroU32};
use std::time::Duration;

use crate::cli::environment::{path_variable, variable};
use crate::net::git::ROUTE_VARIABLES;
use crate::sync::Settings;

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
    /// The URLs of OSV's archives.
    pub advisories: Vec<String>,
}

impl SyncConfig {
    pub fn settings(&self) -> Settings {
        let default = Settings::default();
        let count = |set: Option<NonZeroU8>, default| set.map_or(default, |count| usize::from(count.get()));
        let bytes = |set: Option<NonZeroU32>, default| set.map_or(default, |mb| u64::from(mb.get()) << 20);
        let mut http = default.http;
        http.retries = self.retries.map_or(http.retries, u32::from);
        http.first_wait = self.retry_wait_ms.map_or(http.first_wait, |ms| Duration::from_millis(ms.into()));
        http.timeout =
            self.timeout_seconds.map_or(http.timeout, |seconds| Duration::from_secs(seconds.get().into()));
        Settings {
            sources_at_once: count(self.sources_at_once, default.sources_at_once),
            connections: count(self.connections, default.connections),
            largest_skill: bytes(self.max_skill_mb, default.largest_skill),
            largest_repository: bytes(self.max_repository_mb, default.largest_repository),
            github_url: variable("CATALOG_GITHUB_URL")
                .or(self.github_url.clone())
                .unwrap_or(default.github_url),
            http,
            route_variables: ROUTE_VARIABLES
                .iter()
                .filter_map(|name| Some((name.into(), path_variable(name)?.into())))
                .collect(),
        }
    }
}
