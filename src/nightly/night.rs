//! The order of a night's stages, and what a failure of each means for the rest.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::baseline::{Baseline, baseline, set_baseline};
use super::compare::{Comparison, compare, gate, restore_changes};
use super::stages::{Stage, Stages, Timing};
use super::{mirrored_sources, prune};
use crate::lift::LiftSummary;
use crate::model::{DedupeSummary, FailOn, Observer, Result, Silent};
use crate::review;
use crate::scan::{ScanSummary, Scanner, Source, publish_run, stage_run};
use crate::store::{Depth, Run, StagedRun, StoreWriter};
use crate::sync::{Settings, SourceSpec, Synced, sync_all};
use crate::triage::{KnownHosts, Queue, Webhook, catch_up};

/// Given the name and the root of each source.
type LiftStage<'a> = &'a dyn Fn(&[(String, PathBuf)]) -> Result<LiftSummary>;

pub struct Job<'a> {
    pub sources: &'a [SourceSpec],
    pub sync: &'a Settings,
    pub scanner: &'a Scanner,
    /// The stages that are commands of their own, each with its settings.
    pub dedupe: &'a dyn Fn() -> Result<DedupeSummary>,
    pub lift: LiftStage<'a>,
    pub review: &'a dyn Fn() -> Result<review::Summary>,
    pub report: &'a dyn Fn() -> Result<PathBuf>,
    pub skip: &'a [Stage],
    pub fail_on: &'a FailOn,
    pub keep: Option<NonZeroUsize>,
    pub known_hosts: &'a KnownHosts,
    pub webhook: Option<&'a Webhook>,
}

/// A stage that was skipped, or that failed, is `None`.
pub struct Night {
    pub sources: Option<Vec<Synced>>,
    pub scan: ScanSummary,
    pub dedupe: Option<DedupeSummary>,
    pub lift: Option<LiftSummary>,
    pub review: Option<review::Summary>,
    pub comparison: Option<Comparison>,
    pub alarms: Option<Queue>,
    /// How many alarms the webhook was told of.
    pub notified: Option<u64>,
    pub report: Option<PathBuf>,
    pub stages: Vec<Timing>,
    /// Whether every source and stage did all of its work, and no damage hid anything.
    pub is_finished: bool,
}

pub fn run(store: &StoreWriter, job: &Job, observer: &dyn Observer) -> Result<Night> {
    let wants = |stage| !job.skip.contains(&stage);
    let mut stages = Stages::new(observer);
    let set_aside = store.heal(Depth::Glance, observer)?;
    let mut before = baseline(store, observer)?;
    let mut is_blinded = warn_of_lost_evidence(&before, &set_aside, observer);

    let mut rescan = None;
    if wants(Stage::Sync) && needs_rescan(&before, job.scanner)? {
        rescan = stages.require(Stage::Scan, || Ok(rescan_mirror(store, job)))?;
    }
    let (synced, scan, sources) = sync_and_scan(store, job, &mut stages, observer)?;
    // The scan may have found it damaged in a table that the comparison can do without.
    before.run = store.unpruned_runs()?.into_iter().find(|run| before.run.iter().any(|was| was.id == run.id));

    let roots: Vec<_> = sources.into_iter().map(|source| (source.name, source.root)).collect();
    let dedupe = stages.attempt(wants(Stage::Dedupe), Stage::Dedupe, job.dedupe);
    let lift = stages.attempt(wants(Stage::Lift), Stage::Lift, || (job.lift)(&roots));
    let review = stages.attempt(wants(Stage::Review), Stage::Review, job.review);
    let diff = stages.attempt(true, Stage::Diff, || {
        if let Err(error) = restore_changes(store) {
            observer.warn(&format!("an earlier night's changes could not be worked out again: {error}"));
        }
        compare(store, &before, rescan.as_ref(), &scan.run)
    });
    let alarms = stages.attempt(true, Stage::Alarms, || catch_up(store, Some(&scan.run), job.known_hosts));
    let comparison = diff.and_then(|diff| {
        let gated = gate(store, &scan.run, diff, alarms.as_ref(), job.fail_on);
        gated.inspect_err(|error| stages.fail(Stage::Diff, error)).ok()
    });
    let notified =
        job.webhook.and_then(|hook| stages.attempt(true, Stage::Webhook, || hook.tell(store, &scan.run.id)));
    let report = stages.attempt(wants(Stage::Report), Stage::Report, job.report);

    if let Some(Comparison { diff, .. }) = &comparison {
        is_blinded |= diff.as_ref().is_some_and(|diff| !diff.unreadable_runs.is_empty());
        if let Err(error) = set_baseline(store, &scan.run) {
            stages.fail(Stage::Diff, &error);
        }
    }
    // Alarms that fell behind catch up from the runs that they have not seen.
    if let Some(keep) = job.keep.filter(|_| alarms.is_some()) {
        stages.attempt(true, Stage::Prune, || prune(store, keep, observer));
    }
    let is_whole = stages.all_finished() && !is_blinded;
    // Damage that a glance misses must not fail the next night too.
    if !is_whole && let Err(error) = store.heal(Depth::EveryByte, observer) {
        observer.warn(&format!("the store could not be checked for damage: {error}"));
    }
    let is_finished = is_whole
        && scan.damaged_folders == 0
        && review.as_ref().is_none_or(|review| review.failed_requests == 0)
        && !synced.iter().flatten().any(Synced::has_failed)
        && !dedupe.as_ref().is_some_and(DedupeSummary::is_unfinished);
    let stages = stages.into_timings();
    Ok(Night {
        sources: synced,
        scan,
        dedupe,
        lift,
        review,
        comparison,
        alarms,
        notified,
        report,
        stages,
        is_finished,
    })
}

/// Gives whether there is any.
fn warn_of_lost_evidence(before: &Baseline, set_aside: &[Run], observer: &dyn Observer) -> bool {
    let loss = if let Some(id) = &before.lost {
        format!("the last night's run, {id}, cannot be read")
    } else if let Some(run) = set_aside.iter().find(|run| run.check_comparable().is_err()) {
        format!("what only run {} saw is lost", run.id)
    } else if before.is_guess {
        "nothing says which night was the last".into()
    } else {
        return false;
    };
    observer.warn(&format!("{loss}, so tonight's comparison may miss a change"));
    true
}

/// Until it is synced, the mirror holds last night's bytes: the only chance to judge them again.
fn needs_rescan(before: &Baseline, scanner: &Scanner) -> Result<bool> {
    let row = before.run.as_ref().map(Run::row).transpose()?;
    Ok(before.lost.is_some() || row.is_some_and(|row| !scanner.judges_as(&row)))
}

/// The comparison can do without, and tonight's own scan meets whatever stopped this one.
fn rescan_mirror(store: &StoreWriter, job: &Job) -> Option<StagedRun> {
    let sources = mirrored_sources(store, job.sources, &Silent).ok()?;
    stage_run(job.scanner, &sources, store, &Silent).ok()
}

/// If the scan finds the mirror damaged, both run once more.
fn sync_and_scan(
    store: &StoreWriter,
    job: &Job,
    stages: &mut Stages,
    observer: &dyn Observer,
) -> Result<(Option<Vec<Synced>>, ScanSummary, Vec<Source>)> {
    let mut once = || {
        let sync = || sync_all(store, job.sources, job.sync, observer);
        let synced =
            (!job.skip.contains(&Stage::Sync)).then(|| stages.require(Stage::Sync, sync)).transpose()?;
        stages.require(Stage::Scan, || {
            let sources = mirrored_sources(store, job.sources, observer)?;
            Ok((synced, publish_run(job.scanner, &sources, store, observer)?, sources))
        })
    };
    match once()? {
        (Some(first), scan, _) if scan.damaged_folders > 0 => {
            let (mut synced, scan, sources) = once()?;
            for (again, first) in synced.iter_mut().flatten().zip(first) {
                again.downloaded += first.downloaded;
                again.removed += first.removed;
            }
            Ok((synced, scan, sources))
        }
        outcome => Ok(outcome),
    }
}
