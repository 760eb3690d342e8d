//! The parallel pipeline from folders to rows.

mod cache;
mod entry;
mod family;
pub mod merge;
mod pipeline;
mod shard;
mod summary;
mod tables;

use std::path::{Path, PathBuf};

pub use family::FindRepetitions;
pub use pipeline::{publish_run, reports_of};
pub use shard::Shard;
pub use summary::{ScanSummary, Tally};
pub use tables::RunTables;

use crate::checks::Checker;
use crate::model::{Error, Provenance, Result, Silent, SkillReport};
use crate::skill::{Excludes, Mmap};

/// A named folder of skills.
#[derive(Debug, Clone)]
pub struct Source {
    pub name: String,
    pub root: PathBuf,
    pub provenance: Provenance,
}

impl Source {
    /// A folder read where it lies, named after itself.
    pub fn local(root: &Path) -> Self {
        let name = folder_name(root);
        Self { provenance: Provenance::local(&name), name, root: root.into() }
    }
}

/// The name of the folder at `root`, or of the one that holds it if it is a SKILL.md.
/// A link keeps the name that the user typed.
fn folder_name(root: &Path) -> String {
    let folder = if root.is_file() { root.with_file_name(".") } else { root.into() };
    let real = folder.canonicalize().unwrap_or_default();
    folder
        .file_name()
        .or(real.file_name())
        .map_or("root".into(), |name| crate::skill::portable_path(name.as_ref()))
}

#[derive(Debug, Clone, Default)]
pub struct ScanSettings {
    pub excludes: Excludes,
    pub mmap: Mmap,
    pub shard: Option<Shard>,
    /// Check every file again, whatever earlier runs found.
    pub fresh: bool,
    /// The real path of a store to keep out of, for commands that do not open it.
    pub store_in_use: Option<PathBuf>,
}

/// The checks and how to read for them. Every command that judges a skill goes through one.
pub struct Scanner {
    pub checker: Checker,
    pub settings: ScanSettings,
}

impl Scanner {
    /// The skill at `dir`, then those nested in it. The operator's excludes do not apply: whoever
    /// asks is about to use every file.
    pub fn check_folder(&self, dir: &Path) -> Result<Vec<SkillReport>> {
        let settings = ScanSettings { mmap: Mmap::Never, ..ScanSettings::default() };
        let reports = pipeline::reports_with(&self.checker, &settings, &Source::local(dir), None, &Silent)?.0;
        match reports.first() {
            Some(first) if first.skill.path == "." => Ok(reports),
            _ => Err(Error::usage(format!("{}: no SKILL.md in this folder", dir.display()))),
        }
    }
}
