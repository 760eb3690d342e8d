//! Takes the alarms through each run that they have not seen. Doing so twice changes nothing, so a
//! kill at any point loses no alarm and opens none twice.

use std::path::PathBuf;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::follow::Scene;
use super::hosts::{Acquaintances, KnownHosts};
use super::marks::Marks;
use super::queue::Queue;
use super::raise::raise;
use super::subject::read_subjects;
use crate::diff;
use crate::disk::{state_of_files, write_atomically};
use crate::model::{
    AlarmRow, AlarmStatus, AtPath, ChangeRow, DedupeRow, Digest, Result, ReviewRow, Table, Verdict,
};
use crate::store::{Run, Store};

#[derive(Default, Serialize, Deserialize)]
struct Seen {
    run_id: String,
    /// Changes with whatever else alarms depend on.
    inputs: String,
    /// Kept, so that a command run without `catalog.toml` does not make strangers of them.
    known_hosts: KnownHosts,
}

fn seen_path(store: &Store) -> PathBuf {
    store.triage_dir().join("seen.json")
}

fn seen(store: &Store) -> Option<Seen> {
    serde_json::from_slice(&std::fs::read(seen_path(store)).ok()?).ok()
}

/// The run that the alarms speak of, if it is still kept.
pub(super) fn seen_run(store: &Store) -> Result<Option<Run>> {
    let seen = seen(store).unwrap_or_default();
    Ok(store.runs()?.into_iter().find(|run| run.id == seen.run_id))
}

fn inputs(store: &Store, known: &KnownHosts) -> Result<String> {
    let files =
        [store.dedupe_dir().join(format!("{}.parquet", DedupeRow::NAME)), store.triage_path::<ReviewRow>()];
    let files = state_of_files(files.into_iter().filter(|path| path.exists()))?;
    Ok(Digest::of(format!("{files} {known:?}").as_bytes()).to_string())
}

/// The runs to go through, oldest first. Where nights are run, a scan by hand moves no alarm.
fn runs_due(store: &Store, tonight: Option<&Run>, inputs: &str) -> Result<Vec<Run>> {
    let (mut runs, nights) = (store.runs()?, store.nights()?);
    let has_nights = tonight.is_some() || !nights.is_empty();
    runs.retain(|run| !has_nights || nights.contains(&run.id) || Some(run) == tonight);
    match seen(store) {
        Some(seen) => {
            runs.retain(|run| run.id >= seen.run_id);
            if runs.len() > 1 || seen.inputs == inputs {
                runs.retain(|run| run.id != seen.run_id);
            }
        }
        // Older runs would only open again what has been cleared, or what an older program reported.
        None if has_nights || !store.triage_table::<AlarmRow>()?.is_empty() => {
            runs = Vec::from_iter(runs.pop())
        }
        None => {}
    }
    Ok(runs)
}

/// `tonight` is a night's run, whose changes are recorded though it is not yet marked as reported.
pub fn catch_up(store: &Store, tonight: Option<&Run>, known: &KnownHosts) -> Result<Queue> {
    let known = &known.over(seen(store).unwrap_or_default().known_hosts);
    let inputs = inputs(store, known)?;
    if runs_due(store, tonight, &inputs)?.is_empty() {
        return Queue::read(store);
    }
    let writer = store.lock_triage()?;
    let (mut queue, runs) = (Queue::read(store)?, runs_due(store, tonight, &inputs)?);
    let has_nights = tonight.is_some() || !store.nights()?.is_empty();
    for run in runs.iter().filter(|run| Some(*run) == runs.last() || run.check_comparable().is_ok()) {
        // A night with nothing on record was a first night.
        let changes =
            if has_nights { diff::recorded_rows(store, run) } else { diff::rows_up_to(store, run)? };
        queue.alarms = update(store, run, &changes.unwrap_or_default(), queue.alarms, known)?;
        queue.settle();
        writer.replace(&queue.alarms)?;
        let (seen, path) = (
            Seen { run_id: run.id.clone(), inputs: inputs.clone(), known_hosts: known.clone() },
            seen_path(store),
        );
        write_atomically(&path, &serde_json::to_vec(&seen).at(&path)?)?;
    }
    Ok(queue)
}

fn update(
    store: &Store,
    run: &Run,
    changes: &[ChangeRow],
    alarms: Vec<AlarmRow>,
    known: &KnownHosts,
) -> Result<Vec<AlarmRow>> {
    let (row, mut marks) = (run.row()?, Marks::read(store, run)?);
    let moves: foldhash::HashMap<&String, &String> =
        changes.iter().filter_map(|row| Some((row.previous_skill_id.as_ref()?, &row.skill_id))).collect();
    let followed = alarms.iter().filter(|alarm| alarm.status != AlarmStatus::Cleared);
    let members = followed.flat_map(AlarmRow::members).map(|id| moves.get(id).copied().unwrap_or(id));
    let rug_pulls = changes.iter().filter(|row| row.rug_pull).map(|row| &row.skill_id);
    let wanted: HashSet<&String> = members.chain(rug_pulls).chain(marks.named()).collect();
    let subjects = read_subjects(run, |skill| {
        skill.verdict == Some(Verdict::Dangerous) || wanted.contains(&skill.skill_id) || marks.concern(skill)
    })?;
    drop(wanted);
    marks.read_opinions(store, &subjects)?;
    let scene =
        Scene { run_id: &run.id, time: row.started_at, sources: row.sources, subjects, marks, known, moves };
    let mut alarms: Vec<AlarmRow> = alarms.into_iter().flat_map(|alarm| scene.follow(alarm)).collect();
    raise(&mut alarms, &scene, changes, &Acquaintances::before(store, changes));
    alarms.iter_mut().filter(|alarm| alarm.is_live()).for_each(|alarm| scene.describe(alarm));
    Ok(alarms)
}
