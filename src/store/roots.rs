//! Where each source lay when it was last scanned. Paths may be personal, so this is private.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{Store, StoreWriter};
use crate::model::{AtPath, Result};

impl Store {
    pub fn source_root(&self, name: &str) -> Option<PathBuf> {
        self.roots().remove(name)
    }

    fn roots_path(&self) -> PathBuf {
        self.cache_dir().join("roots.json")
    }

    fn roots(&self) -> BTreeMap<String, PathBuf> {
        std::fs::read(self.roots_path())
            .ok()
            .and_then(|json| serde_json::from_slice(&json).ok())
            .unwrap_or_default()
    }
}

impl StoreWriter {
    pub fn remember_roots<'a>(&self, sources: impl Iterator<Item = (&'a str, &'a Path)>) -> Result<()> {
        let known = self.roots();
        let mut roots = known.clone();
        let real = sources.filter_map(|(name, root)| Some((name.to_owned(), root.canonicalize().ok()?)));
        roots.extend(real.filter(|(_, root)| root.to_str().is_some()));
        let path = self.roots_path();
        if roots == known {
            Ok(())
        } else {
            crate::disk::write_atomically(&path, &serde_json::to_vec(&roots).at(&path)?)
        }
    }
}
