//! `--keep N`: removes old runs, their changes, and the texts that only they had.

use std::fs;
use std::io::ErrorKind;
use std::num::NonZeroUsize;

use super::baseline::last_reported;
use crate::model::{AtPath, Digest, Result, SkillRow};
use crate::scan::merge::StoredText;
use crate::store::{Run, StoreWriter};

/// Keeps the newest `keep` runs, and the one that the next night compares with. Gives the number removed.
pub fn prune(store: &StoreWriter, keep: NonZeroUsize) -> Result<usize> {
    let pinned = [last_reported(store)?, store.latest()?.map(|run| run.id)];
    let mut old = store.runs()?;
    old.truncate(old.len().saturating_sub(keep.get()));
    old.retain(|run| !pinned.iter().flatten().any(|id| *id == run.id));
    for run in &old {
        let changes = store.changes_path(&run.id);
        match fs::remove_file(&changes) {
            Err(cause) if cause.kind() != ErrorKind::NotFound => return Err(cause).at(&changes),
            _ => store.remove_run(run)?,
        }
    }
    if !old.is_empty() {
        drop_unused_texts(store, &store.runs()?)?;
    }
    Ok(old.len())
}

fn drop_unused_texts(store: &StoreWriter, runs: &[Run]) -> Result<()> {
    let mut used = foldhash::HashSet::default();
    for run in runs {
        for batch in run.reader::<SkillRow, StoredText>()? {
            used.extend(batch?.iter().filter_map(|text| Digest::parse(text.skill_md_digest.as_deref()?)));
        }
    }
    // Dropping any rewrites them all, so wait until a fifth of them is waste.
    let content = store.content()?;
    if content.count() * 4 >= used.len() * 5 {
        content.retain(|digest| used.contains(&digest))
    } else {
        Ok(())
    }
}
