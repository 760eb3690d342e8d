//! The replies of ClawHub's public API, version 1.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use crate::disk::confined_relative;
use crate::sync::tree::is_plain_name;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Page {
    pub items: Vec<Listed>,
    pub next_cursor: Option<String>,
}

/// The listing does not say who owns a skill, and several owners may use one slug.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Listed {
    pub slug: String,
    #[serde(default)]
    pub created_at: Value,
    #[serde(default)]
    pub updated_at: Value,
    #[serde(default)]
    latest_version: Value,
    #[serde(default)]
    stats: Value,
}

impl Listed {
    /// Names that start with `@` are kept for the folders of owners.
    pub fn can_name_a_folder(&self) -> bool {
        is_plain_name(&self.slug) && !self.slug.starts_with('@')
    }

    pub fn version(&self) -> Option<&str> {
        self.latest_version["version"].as_str()
    }

    pub fn installs(&self) -> Option<i64> {
        self.stats["installs"].as_i64().or(self.stats["installsAllTime"].as_i64()).filter(|count| *count >= 0)
    }
}

/// One skill in the manifest of a bulk export. One that is kept on GitHub has no version.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Exported {
    pub publisher: String,
    pub slug: String,
    pub version: Option<String>,
    pub file_count: usize,
}

#[derive(Deserialize)]
pub struct ExportError {
    pub slug: String,
}

/// The download of a skill that is kept on GitHub.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Pointer {
    pub commit: String,
    path: String,
    pub content_hash: Option<String>,
    pub archive_url: String,
}

impl Pointer {
    /// The skill's folder in the repository. `None` if the path leaves it.
    pub fn folder(&self) -> Option<PathBuf> {
        if matches!(self.path.as_str(), "" | ".") {
            Some(PathBuf::new())
        } else {
            confined_relative(&self.path)
        }
    }
}

/// The owner on a skill's page, or those that a 409 offers for this slug. None at all if one of
/// them cannot name a folder: the others would be taken for all there are.
pub fn owners_in(reply: &[u8], slug: &str) -> BTreeSet<String> {
    let reply: Value = serde_json::from_str(&crate::text::decode(reply)).unwrap_or_default();
    let offered = reply["matches"].as_array().into_iter().flatten().filter(|choice| choice["slug"] == slug);
    let handles = offered.map(|choice| &choice["ownerHandle"]).chain([&reply["owner"]["handle"]]);
    let owners = handles.filter_map(Value::as_str).map(|owner| is_plain_name(owner).then(|| owner.into()));
    owners.collect::<Option<_>>().unwrap_or_default()
}
