//! `[library]`.

use std::path::PathBuf;

use super::dedupe::Threshold;
use crate::library::Owner;

#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LibraryConfig {
    pub path: Option<PathBuf>,
    pub stale_days: Option<u32>,
    pub archive_days: Option<u32>,
    pub include: Vec<Owner>,
    pub threshold: Option<Threshold>,
}
