//! Folders that arrive and leave in one step. Unlike `disk::replace_dir`, these flush nothing.

use std::fs;
use std::path::Path;

use rustix::fs::{CWD, RenameFlags, renameat_with};

use crate::model::{AtPath, Result};
use crate::store::StoreWriter;

pub(super) fn swap_in(store: &StoreWriter, staged: &Path, target: &Path) -> Result<()> {
    target.parent().map_or(Ok(()), fs::create_dir_all).at(target)?;
    if renameat_with(CWD, staged, CWD, target, RenameFlags::EXCHANGE).is_err() {
        if target.exists() {
            discard(store, target)?;
        }
        fs::rename(staged, target).at(target)?;
    }
    Ok(())
}

/// One flush for the whole sync: one for each file would cost more than the sync itself.
pub(super) fn flush_file_system(dir: &Path) -> Result<()> {
    let handle = fs::File::open(dir).at(dir)?;
    #[cfg(target_os = "linux")]
    rustix::fs::syncfs(&handle).at(dir)?;
    #[cfg(not(target_os = "linux"))]
    rustix::fs::sync();
    handle.sync_all().at(dir)
}

/// Removes a folder in one step, so that a kill cannot leave half of it.
pub(super) fn discard(store: &StoreWriter, dir: &Path) -> Result<()> {
    fs::rename(dir, store.stage()?.path().join("removed")).at(dir)
}
