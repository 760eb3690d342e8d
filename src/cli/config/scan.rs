//! `[scan]`.

use crate::skill::Mmap;

#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ScanConfig {
    pub exclude: Vec<String>,
    pub mmap: Mmap,
    pub trust_roots: Vec<std::path::PathBuf>,
    pub advisories: Vec<std::path::PathBuf>,
}
