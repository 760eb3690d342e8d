//! When each skill of a repository came, and last changed.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::disk::{read_derived, write_derived};
use crate::model::{Pedigree, Result};
use crate::net::git::{Change, ChangeKind, Log};
use crate::skill::is_skill_md;

/// Of a longer history, only the changes to the wanted folder are read. A move into it then looks like a birth.
const MOST_COMMITS_READ_WHOLE: usize = 5000;

/// In seconds. Unknown for what is older than a shallow clone.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Dates {
    came: Option<i64>,
    changed: Option<i64>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct History {
    head: String,
    folder: PathBuf,
    /// By a skill's folder, from the repository's root. One that went stays, in case it comes back.
    skills: HashMap<String, Dates>,
}

fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

fn folder_name(skill_md: &str) -> &str {
    folder_of(skill_md).rsplit('/').next().unwrap_or_default()
}

impl History {
    /// The one kept in the file `cache`, if it ends at the commit `head`.
    pub fn kept(cache: &Path, head: &str, folder: &Path) -> Option<Self> {
        read_derived::<Self>(cache).filter(|kept| kept.head == head && kept.folder == folder)
    }

    /// Reads only the commits that the one kept in `cache` lacks. The skills under `folder` are wanted.
    pub fn read(log: &Log, head: &str, folder: &Path, cache: Option<&Path>) -> Result<Self> {
        // A shallow clone may be deepened under the same head.
        let cache = cache.filter(|_| !log.is_shallow());
        let mut history = match cache.and_then(read_derived::<Self>).filter(|kept| kept.folder == folder) {
            Some(kept) if kept.head == head => return Ok(kept),
            Some(kept) if log.is_ancestor(&kept.head, head) => kept,
            _ => Self { folder: folder.into(), ..Self::default() },
        };
        let since = std::mem::replace(&mut history.head, head.into());
        let is_long = |_: &&str| log.has_more_commits(head, MOST_COMMITS_READ_WHOLE);
        let only = folder.to_str().filter(|folder| !folder.is_empty()).filter(is_long);
        log.for_each_commit(&since, head, only, |time, changes| history.apply(time, changes))?;
        cache.map_or(Ok(()), |cache| write_derived(cache, &history))?;
        Ok(history)
    }

    fn apply(&mut self, time: Option<i64>, changes: &[Change]) {
        let skill_mds =
            |kind| changes.iter().filter(move |change| change.kind == kind && is_skill_md(change.path));
        // A skill that moves keeps its text, or else its folder's name.
        let mut left: HashMap<&str, Dates> = HashMap::default();
        for gone in skill_mds(ChangeKind::Deleted) {
            if let Some(dates) = self.skills.get(folder_of(gone.path)) {
                left.extend([gone.blob, folder_name(gone.path)].map(|key| (key, *dates)));
            }
        }
        for new in skill_mds(ChangeKind::Added) {
            let moved = left.get(new.blob).or_else(|| left.get(folder_name(new.path))).copied();
            let dates = moved.unwrap_or(Dates { came: time, changed: time });
            self.skills.entry(folder_of(new.path).into()).or_insert(dates);
        }
        for change in changes {
            let above =
                std::iter::successors(Some(change.path), |path| (!path.is_empty()).then(|| folder_of(path)));
            for folder in above.skip(1) {
                if let Some(dates) = self.skills.get_mut(folder) {
                    dates.changed = time;
                }
            }
        }
    }

    /// The dates of the skill in `folder`, from the repository's root, if it was ever committed.
    pub fn of(&self, folder: &Path) -> Option<Pedigree> {
        let dates = self.skills.get(folder.to_str()?.trim_end_matches('/'))?;
        let [first_seen, updated_at] =
            [dates.came, dates.changed].map(|seconds| Timestamp::from_second(seconds?).ok());
        Some(Pedigree { first_seen, updated_at, ..Pedigree::default() })
    }
}
