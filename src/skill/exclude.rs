//! The operator's `--exclude` globs. Nothing inside a skill adds to them.

use std::path::Path;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::model::{Error, Result};

#[derive(Debug, Clone, Default)]
pub struct Excludes {
    pub globs: Vec<String>,
    set: GlobSet,
}

impl Excludes {
    /// A glob matches a file or folder at any depth; after a leading `/`, only from the root.
    pub fn new(globs: Vec<String>) -> Result<Self> {
        let mut set = GlobSetBuilder::new();
        for glob in &globs {
            let bare = glob.trim_start_matches("./").trim_end_matches('/');
            let placed = bare.strip_prefix('/').map_or_else(|| format!("**/{bare}"), str::to_owned);
            let built = GlobBuilder::new(&placed).literal_separator(true).build();
            set.add(built.map_err(|error| Error::usage(format!("the glob `{glob}`: {}", error.kind())))?);
        }
        Ok(Self { set: set.build().map_err(Error::usage)?, globs })
    }

    pub fn covers(&self, skill_path: &str, file: &Path) -> bool {
        let skill_path = Path::new(if skill_path == "." { "" } else { skill_path });
        !self.set.is_empty()
            && skill_path.join(file).ancestors().any(|path| path != "" && self.set.is_match(path))
    }
}
