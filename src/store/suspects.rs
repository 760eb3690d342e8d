//! The folders of the mirror that the last scan found damaged, for the next sync to fetch again.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::{Store, StoreWriter};
use crate::disk::{read_derived, write_derived};
use crate::model::Result;

/// Paths from the root of each source, by its name.
pub type DamagedFolders = BTreeMap<String, BTreeSet<String>>;

impl Store {
    fn suspects_path(&self) -> PathBuf {
        self.cache_dir().join("damaged-folders")
    }

    pub fn damaged_folders(&self) -> DamagedFolders {
        read_derived(&self.suspects_path()).unwrap_or_default()
    }
}

impl StoreWriter {
    pub fn remember_damaged_folders(&self, folders: &DamagedFolders) -> Result<()> {
        if *folders == self.damaged_folders() {
            Ok(())
        } else {
            write_derived(&self.suspects_path(), folders)
        }
    }
}
