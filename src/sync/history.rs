//! The history of each mirrored repository, without its files: fetched once, then only what is new.

use std::fs;
use std::path::{Path, PathBuf};

use super::mirror::Mirror;
use super::swap::discard;
use crate::model::{AtPath, Observer, Result};
use crate::net::git::{Log, Remote, shown_remote};
use crate::origin::History;

const FOLDER: &str = "history";
const DATES: &str = "dates";
/// Each fetch adds a pack, in two or three files. Starting again is cheaper than repacking.
pub(super) const MOST_PACK_FILES: usize = 90;

/// The commit that a history ends at, and the folder of it that is wanted.
#[derive(Clone, Copy)]
pub(super) struct Tip<'a> {
    pub commit: &'a str,
    pub folder: &'a Path,
}

fn place_of(mirror: &Mirror, url: &str) -> PathBuf {
    mirror.dir.join(FOLDER).join(&blake3::hash(shown_remote(url).as_bytes()).to_hex()[..32])
}

/// The skills are worth having without it, so a failure is only a warning.
pub(super) fn mirrored_history(mirror: &Mirror, remote: &Remote, tip: Tip) -> History {
    let kept = place_of(mirror, remote.url);
    let update = || {
        // Git works in the staging folder, so that a kill or a failure leaves nothing half done.
        let staged = mirror.store.stage()?;
        let working = staged.path().join(FOLDER);
        match fs::read_dir(kept.join("objects/pack")).map(Iterator::count) {
            Ok(..MOST_PACK_FILES) => fs::rename(&kept, &working).at(&kept)?,
            _ if kept.exists() => discard(mirror.store, &kept)?,
            _ => {}
        }
        let history = fetch(remote, &working, tip)?;
        fs::create_dir_all(mirror.dir.join(FOLDER)).and_then(|()| fs::rename(&working, &kept)).at(&kept)?;
        Ok(history)
    };
    History::kept(&kept.join(DATES), tip.commit, tip.folder)
        .unwrap_or_else(|| or_warn(update(), mirror.observer))
}

/// For a repository that is read once. `dir` need not exist.
pub(super) fn passing_history(remote: &Remote, dir: &Path, tip: Tip, observer: &dyn Observer) -> History {
    or_warn(fetch(remote, dir, tip), observer)
}

fn fetch(remote: &Remote, dir: &Path, tip: Tip) -> Result<History> {
    remote.fetch_history(dir, tip.commit)?;
    History::read(&Log::at(dir), tip.commit, tip.folder, Some(&dir.join(DATES)))
}

fn or_warn(history: Result<History>, observer: &dyn Observer) -> History {
    let warn =
        |cause: &_| observer.warn(&format!("a history could not be fetched, so it dates no skill: {cause}"));
    history.inspect_err(warn).unwrap_or_default()
}

pub(super) fn keep_histories_of<'a>(mirror: &Mirror, urls: impl Iterator<Item = &'a str>) -> Result<()> {
    let wanted: foldhash::HashSet<PathBuf> = urls.map(|url| place_of(mirror, url)).collect();
    let held =
        fs::read_dir(mirror.dir.join(FOLDER)).into_iter().flatten().flatten().map(|entry| entry.path());
    held.filter(|dir| !wanted.contains(dir)).try_for_each(|dir| discard(mirror.store, &dir))
}
