//! Tonight against the last night that was reported.

use super::baseline::Baseline;
use crate::diff::{self, Rescan};
use crate::model::{Diff, FailOn, Result};
use crate::store::{Run, StagedRun, StoreWriter};
use crate::triage::{Queue, Watch};

#[derive(Default)]
pub struct Comparison {
    /// `None` on a first night.
    pub diff: Option<Diff>,
    /// The skills that meet `--fail-on`.
    pub failed: Vec<String>,
    /// Why their absence would prove nothing.
    pub gaps: Vec<String>,
}

/// Keeps the diff, if there is a night before. `rescan` is of the mirror before tonight's sync.
pub(super) fn compare(
    store: &StoreWriter,
    baseline: &Baseline,
    rescan: Option<&StagedRun>,
    tonight: &Run,
) -> Result<Option<Diff>> {
    let rescan = rescan.map(|staged| staged.as_run(baseline.lost.as_deref().unwrap_or_default()));
    let Some(before) = baseline.run.as_ref().or(rescan.as_ref()) else { return Ok(None) };
    let rescan = rescan.as_ref().map(|run| Rescan { run, replaces_lost_run: baseline.lost.is_some() });
    let diff = diff::compare(store, before, tonight, rescan)?;
    diff::record(store, tonight, &diff)?;
    Ok(Some(diff))
}

/// Holds every new or edited skill, and the alarms, to `fail_on`.
pub(super) fn gate(
    store: &StoreWriter,
    tonight: &Run,
    mut diff: Option<Diff>,
    queue: Option<&Queue>,
    fail_on: &FailOn,
) -> Result<Comparison> {
    let mut watch = Watch::new(store, tonight, fail_on)?;
    diff.iter_mut().for_each(|diff| watch.watch_changes(diff));
    watch.watch_other_sources(diff.as_ref().map_or(&[], |diff| &diff.earlier_sources))?;
    watch.watch_alarms(queue);
    Ok(Comparison { diff, failed: watch.failed, gaps: watch.gaps })
}

/// Works out again the changes of each night that has lost them, if the night before is still kept.
pub(super) fn restore_changes(store: &StoreWriter) -> Result<()> {
    let (nights, runs): (Vec<String>, _) = (store.nights()?.into_iter().collect(), store.runs()?);
    let run_of = |id: &String| runs.iter().find(|run| run.id == *id);
    for pair in nights.windows(2).filter(|pair| !store.changes_path(&pair[1]).exists()) {
        if let Some((earlier, later)) = run_of(&pair[0]).zip(run_of(&pair[1])) {
            diff::record(store, later, &diff::compare(store, earlier, later, None)?)?;
        }
    }
    Ok(())
}
