//! When this store first saw each skill: the one date that no author can forge.
//!
//! It follows from the runs, and is kept in a file so that it outlasts those that are pruned.

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::disk::{read_derived, write_derived};
use crate::model::{Observer, Result, SkillRow, row};
use crate::store::{Run, StoreWriter};

const FILE: &str = "sightings";

row! {
    struct Seen {
        skill_id: String,
        source: String,
        name: Option<String>,
        description: Option<String>,
        digest: String,
        owner: Option<String>,
        first_seen: Option<Timestamp>,
        updated_at: Option<Timestamp>,
        first_scanned: Option<Timestamp>,
    }
}

/// Texts are hashed, and times are in microseconds.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Sighting {
    name: u64,
    description: u64,
    /// The source and the owner.
    home: u64,
    digest: u64,
    first_seen: i64,
    updated_at: i64,
    first_scanned: i64,
}

#[derive(Default, Serialize, Deserialize)]
struct Kept {
    /// The last run that it knows of.
    through: String,
    by_id: HashMap<u64, Sighting>,
}

pub struct Sightings {
    now: Timestamp,
    by_id: HashMap<u64, Sighting>,
    /// Skills that have left their place, by their home and description.
    gone: HashMap<(u64, u64), Sighting>,
}

/// The same in every version, since it is stored.
fn hash(parts: &[Option<&str>]) -> u64 {
    let mut hasher = blake3::Hasher::new();
    parts.iter().for_each(|part| _ = hasher.update(part.unwrap_or_default().as_bytes()).update(&[0]));
    u64::from_le_bytes(hasher.finalize().as_bytes().first_chunk().copied().unwrap_or_default())
}

fn id_key(skill_id: &str) -> u64 {
    hash(&[Some(skill_id)])
}

/// `Seen` and `SkillRow` have these fields alike. A date that the row lacks is `now`.
macro_rules! sighting_of {
    ($row:expr, $now:expr) => {{
        let at_most_now = |time: Option<Timestamp>| time.map_or($now, |time| time.min($now)).as_microsecond();
        Sighting {
            name: hash(&[$row.name.as_deref()]),
            description: hash(&[$row.description.as_deref()]),
            home: hash(&[Some(&$row.source), $row.owner.as_deref()]),
            digest: hash(&[Some(&$row.digest)]),
            first_seen: at_most_now($row.first_seen),
            updated_at: at_most_now($row.updated_at),
            first_scanned: at_most_now($row.first_scanned),
        }
    }};
}

impl Sighting {
    /// An old folder that is filled with another skill must not lend it its age.
    fn is_same_skill(&self, other: &Self) -> bool {
        self.name == other.name || self.description == other.description
    }

    fn after(self, before: &Self, now: Timestamp) -> Self {
        let updated_at = match self.digest == before.digest {
            true => self.updated_at.min(before.updated_at),
            false if self.updated_at > before.updated_at => self.updated_at,
            false => now.as_microsecond(),
        };
        Self {
            first_seen: self.first_seen.min(before.first_seen),
            first_scanned: self.first_scanned.min(before.first_scanned),
            updated_at,
            ..self
        }
    }
}

impl Kept {
    fn take_in(&mut self, run: &Run) -> Result<()> {
        let started = run.row()?.started_at;
        for batch in run.reader::<SkillRow, Seen>()? {
            for row in batch? {
                let (id, seen) = (id_key(&row.skill_id), sighting_of!(row, started));
                let before = self.by_id.get(&id).filter(|before| before.is_same_skill(&seen));
                self.by_id.insert(id, before.map_or(seen, |before| seen.after(before, started)));
            }
        }
        Ok(())
    }
}

impl Sightings {
    /// For a run that starts `now`, and will have the skills `present`.
    pub fn open(
        store: &StoreWriter,
        now: Timestamp,
        present: impl Iterator<Item = String>,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let path = store.root().join(FILE);
        let mut kept = read_derived::<Kept>(&path).unwrap_or_else(|| {
            if path.exists() {
                observer.warn(
                    "the store's `sightings` is damaged, and is made again from the runs that are kept",
                );
            }
            Kept::default()
        });
        let mut runs = [store.departed_runs()?, store.runs()?].concat();
        runs.retain(|run| run.id > kept.through);
        runs.sort_by(|a, b| a.id.cmp(&b.id));
        // `heal` tells of a damaged run, whose dates must not be kept for good.
        for run in runs.iter().filter(|run| run.check_skills().is_ok()) {
            kept.take_in(run)?;
            kept.through.clone_from(&run.id);
        }
        if !runs.is_empty() {
            write_derived(&path, &kept)?;
        }
        let by_id = kept.by_id;
        let gone = if by_id.is_empty() { HashMap::default() } else { gone(&by_id, present) };
        Ok(Self { now, by_id, gone })
    }

    /// Settles the row's dates, which so far are those that its source gives.
    pub fn stamp(&self, row: &mut SkillRow) {
        let seen = sighting_of!(row, self.now);
        let in_place = self.by_id.get(&id_key(&row.skill_id)).filter(|before| before.is_same_skill(&seen));
        let moved = || self.gone.get(&(seen.home, seen.description)).filter(|_| row.description.is_some());
        let seen = in_place.or_else(moved).map_or(seen, |before| seen.after(before, self.now));
        [row.first_seen, row.updated_at, row.first_scanned] =
            [seen.first_seen, seen.updated_at, seen.first_scanned]
                .map(|time| Timestamp::from_microsecond(time).ok());
    }
}

/// Leaves out those that have already turned up in another place.
fn gone(
    by_id: &HashMap<u64, Sighting>,
    present: impl Iterator<Item = String>,
) -> HashMap<(u64, u64), Sighting> {
    let face = |seen: &Sighting| (seen.home, seen.description);
    let present: HashSet<u64> = present.map(|id| id_key(&id)).collect();
    let is_here = |(id, _): &(&u64, &Sighting)| present.contains(id);
    let here: HashSet<_> =
        by_id.iter().filter(is_here).map(|(_, seen)| (face(seen), seen.first_scanned)).collect();
    let mut gone: Vec<&Sighting> =
        by_id.iter().filter(|entry| !is_here(entry)).map(|(_, seen)| seen).collect();
    gone.retain(|seen| !here.contains(&(face(seen), seen.first_scanned)));
    gone.sort_unstable_by_key(|seen| {
        std::cmp::Reverse((seen.first_scanned, seen.first_seen, seen.updated_at))
    });
    gone.into_iter().map(|seen| (face(seen), *seen)).collect()
}
