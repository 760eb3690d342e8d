//! Where each skill that the earlier run lacks was last seen, however long ago.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::PathBuf;

use super::identity::Identity;
use crate::disk::{read_derived, write_derived};
use crate::model::Result;
use crate::store::{Run, Store};

pub struct Sighting {
    /// Which of [`Past::runs`].
    pub run: usize,
    pub skill: Identity,
}

#[derive(Default)]
pub struct Past {
    /// The one to believe first comes first.
    pub runs: Vec<Run>,
    /// By `skill_id`.
    pub sightings: BTreeMap<String, Sighting>,
    pub unreadable: Vec<String>,
}

fn cache_dir(store: &Store) -> PathBuf {
    store.cache_dir().join("departures")
}

impl Past {
    /// `present` are the ids that `earlier` has. `newest` goes before any run of the store.
    pub fn before(
        store: &Store,
        earlier: &Run,
        present: &HashSet<&str>,
        newest: Option<&Run>,
    ) -> Result<Self> {
        let (published, nights) = (store.runs()?, store.nights()?);
        let damaged = store.damaged_runs()?.into_iter().filter(|run| run.check_comparable().is_ok());
        let mut runs: Vec<Run> =
            published.iter().cloned().chain(damaged).chain(store.departed_runs()?).collect();
        runs.retain(|run| run.id < earlier.id);
        // What only a scan by hand or a killed night saw was never reported, so a night goes by nights.
        let is_night = |run: &Run| nights.contains(&earlier.id) && nights.contains(&run.id);
        runs.sort_by(|a, b| (is_night(b), &b.id).cmp(&(is_night(a), &a.id)));
        runs.splice(0..0, newest.cloned());

        let mut past = Self::default();
        let mut next = published.contains(earlier).then_some(earlier);
        for (place, run) in runs.iter().enumerate() {
            let is_published = published.contains(run);
            let skills = match next.filter(|_| is_published) {
                Some(next) => departures(store, run, next),
                None => run.check_comparable().and_then(|()| Identity::all_of(run)),
            };
            let Ok(skills) = skills else {
                past.unreadable.push(run.id.clone());
                continue;
            };
            next = if is_published { Some(run) } else { next };
            for skill in skills.into_iter().filter(|skill| !present.contains(&*skill.skill_id)) {
                past.sightings.entry(skill.skill_id.clone()).or_insert(Sighting { run: place, skill });
            }
        }
        Ok(Self { runs, ..past })
    }
}

/// The skills of `run` that `next` lacks. They are kept, so that a night need not read every run.
fn departures(store: &Store, run: &Run, next: &Run) -> Result<Vec<Identity>> {
    let path = cache_dir(store).join(format!("{}-{}", run.id, next.id));
    if let Some(skills) = read_derived(&path) {
        return Ok(skills);
    }
    run.check_comparable()?;
    let staying: HashSet<String> = Identity::all_of(next)?.into_iter().map(|skill| skill.skill_id).collect();
    let mut skills = Identity::all_of(run)?;
    skills.retain(|skill| !staying.contains(&skill.skill_id));
    // A store that cannot be written to only costs the reading again.
    let _ = (fs::create_dir(cache_dir(store)), write_derived(&path, &skills));
    Ok(skills)
}

/// Drops what was worked out about a run that is going.
pub fn forget_run(store: &Store, run: &Run) {
    for kept in fs::read_dir(cache_dir(store)).into_iter().flatten().flatten() {
        if kept.file_name().to_string_lossy().contains(&run.id) {
            // One that cannot go only takes space.
            let _ = fs::remove_file(kept.path());
        }
    }
}
