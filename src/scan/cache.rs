//! File reports by content, so that equal content is checked once, tonight or on any other night.

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use foldhash::HashSet;

use crate::checks::{FileKind, FileReport};
use crate::model::{Digest, Result};
use crate::store::{Key, Packs};

const FOLDER_PREFIX: &str = "results-";
const USUAL_REPORT_BYTES: usize = 2048;

pub(super) struct ResultCache {
    packs: Packs,
    /// The first bytes of each key that this run asked for.
    used: Mutex<HashSet<u64>>,
    pub checked: AtomicU64,
    pub reused: AtomicU64,
}

/// Two builds of one version can differ, so the program's own file is part of it.
pub(super) fn build_identity() -> String {
    let file = std::env::current_exe().and_then(fs::metadata).ok();
    format!("{} {:?}", env!("CARGO_PKG_VERSION"), file.map(|file| (file.len(), file.modified().ok())))
}

impl ResultCache {
    /// Results made by other rules, another policy or another build are removed.
    pub fn open(cache_dir: &Path, rules_digest: Digest, fresh: bool) -> Result<Self> {
        let identity = format!("{} {rules_digest}", build_identity());
        let name = format!("{FOLDER_PREFIX}{}", &blake3::hash(identity.as_bytes()).to_hex()[..16]);
        for entry in fs::read_dir(cache_dir).into_iter().flatten().flatten() {
            let other = entry.file_name();
            if other.as_encoded_bytes().starts_with(FOLDER_PREFIX.as_bytes()) && (fresh || other != *name) {
                // One that cannot go only takes space.
                let _ = fs::remove_dir_all(entry.path());
            }
        }
        Ok(Self {
            packs: Packs::open(&cache_dir.join(name))?,
            used: Mutex::default(),
            checked: 0.into(),
            reused: 0.into(),
        })
    }

    pub fn get_or_check(
        &self,
        content: Digest,
        kind: FileKind,
        check: impl FnOnce() -> FileReport,
    ) -> Result<FileReport> {
        let mut key = content.0;
        key[30..].copy_from_slice(&kind.as_bytes());
        self.used.lock().unwrap_or_else(PoisonError::into_inner).insert(short(&key));
        if let Some(report) = self.packs.get(&key).and_then(|bytes| postcard::from_bytes(&bytes).ok()) {
            self.reused.fetch_add(1, Relaxed);
            return Ok(report);
        }
        let report = check();
        self.checked.fetch_add(1, Relaxed);
        postcard::to_extend(&report, Vec::with_capacity(USUAL_REPORT_BYTES))
            .map_or(Ok(()), |bytes| self.packs.put(&key, &bytes))?;
        Ok(report)
    }

    /// Keeps the new results, and drops the unused ones once they are most of the cache.
    /// `unread_files` still have their results here, though the run did not ask for them.
    pub fn seal(self, unread_files: usize) -> Result<()> {
        let used = self.used.into_inner().unwrap_or_else(PoisonError::into_inner);
        if self.packs.sealed_count() > (used.len() + unread_files) * 3 + 10_000 {
            self.packs.retain(|key| used.contains(&short(key)))
        } else {
            self.packs.seal()
        }
    }
}

fn short(key: &Key) -> u64 {
    key.first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes))
}
