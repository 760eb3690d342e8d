//! `--keep N`: removes old runs, their changes, and the texts that only they had.

use std::fs;
use std::io::ErrorKind;
use std::num::NonZeroUsize;

use super::baseline::last_reported;
use super::departed::{drop_returned, keep_departed};
use crate::model::{AtPath, Digest, Observer, Result, SkillRow};
use crate::report::style::counted;
use crate::scan::merge::StoredText;
use crate::store::{Run, StoreWriter};

/// Keeps the newest `keep` runs, the one that the next night compares with, and the last version of
/// each skill that has gone.
pub fn prune(store: &StoreWriter, keep: NonZeroUsize, observer: &dyn Observer) -> Result<()> {
    let pinned = [last_reported(store)?, store.latest()?.map(|run| run.id)];
    let published = store.runs()?;
    let Some(oldest_kept) = published.get(published.len().saturating_sub(keep.get())) else { return Ok(()) };
    let mut old = store.unpruned_runs()?;
    old.retain(|run| run.id < oldest_kept.id && !pinned.iter().flatten().any(|id| *id == run.id));
    if old.is_empty() {
        return Ok(());
    }
    for run in &old {
        match run.check_comparable() {
            Ok(()) => keep_departed(store, run, &published)?,
            Err(damage) => observer.warn(&format!("nothing is kept of run {}: {damage}", run.id)),
        }
        crate::diff::forget_run(store, run);
        let changes = store.changes_path(&run.id);
        match fs::remove_file(&changes) {
            Err(cause) if cause.kind() != ErrorKind::NotFound => return Err(cause).at(&changes),
            _ => store.remove_run(run)?,
        }
    }
    observer.note(&format!("removed {}", counted(old.len() as u64, "old run")));
    drop_returned(store)?;
    let remembered = [store.runs()?, store.departed_runs()?].concat();
    let is_needed = |id: &String| *id >= oldest_kept.id || remembered.iter().any(|run| run.id == *id);
    let mut marks = store.nights()?;
    marks.pop_last();
    marks.iter().filter(|id| !is_needed(id)).try_for_each(|id| store.unmark_night(id))?;
    drop_unused_texts(store, &remembered)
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
