//! An exclusive lock that the system drops when its holder dies.

use std::fs::{File, OpenOptions, TryLockError};
use std::path::Path;

use crate::model::{AtPath, Result};

#[derive(Debug)]
pub struct FileLock {
    _held: File,
}

impl FileLock {
    /// Takes the lock, calling `on_wait` first if another process holds it.
    pub fn acquire(path: &Path, on_wait: impl FnOnce()) -> Result<Self> {
        let file = OpenOptions::new().create(true).append(true).open(path).at(path)?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                on_wait();
                file.lock().at(path)?;
            }
            Err(TryLockError::Error(error)) => return Err(error).at(path),
        }
        Ok(Self { _held: file })
    }
}
