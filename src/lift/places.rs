//! Where files of scores lie, and whether they have changed since they were read.

use std::ffi::OsStr;
use std::fs::{self, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::import::Form;
use crate::disk::write_atomically;
use crate::model::{AtPath, Result};
use crate::store::Store;

const FILE: &str = "score-files";
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Changes whenever the file at a path does.
pub type Stamp = u64;

pub fn stamp_of(path: &Path, file: &Metadata) -> Stamp {
    let mut hasher = blake3::Hasher::new();
    for fact in [file.ino() as i64, file.size() as i64, file.mtime(), file.ctime(), file.ctime_nsec()] {
        hasher.update(&fact.to_le_bytes());
    }
    let hash = hasher.update(path.as_os_str().as_bytes()).finalize();
    u64::from_le_bytes(std::array::from_fn(|at| hash.as_bytes()[at]))
}

pub fn stamp_at(path: &Path) -> Option<Stamp> {
    fs::metadata(path).ok().map(|file| stamp_of(path, &file))
}

/// The name of the place at `path`: a hash of the way there from `store`, both canonical. It shows
/// no personal path, and stays when a project moves together with its store.
pub fn place_name(store: &Path, path: &Path) -> String {
    let common = store.components().zip(path.components()).take_while(|(a, b)| a == b).count();
    let up = store.components().skip(common).map(|_| OsStr::new(".."));
    let way: PathBuf = up.chain(path.iter().skip(common)).collect();
    blake3::hash(way.as_os_str().as_bytes()).to_hex()[..24].into()
}

/// Kept in the private cache. Without it a night reads every file, and no file is known to have moved.
#[derive(Default, serde::Serialize, serde::Deserialize)]
pub struct SeenFiles {
    version: String,
    /// The `scores.parquet` that `by_night` is true of.
    scores: Option<(u64, u64, i64, i64)>,
    /// What the last night found in each file that it opened. `None` for one without scores.
    pub by_night: HashMap<Stamp, Option<Form>>,
    /// The path and stamp of each file of scores, by its place.
    by_place: HashMap<String, (Vec<u8>, Stamp)>,
}

/// Without the change time, which a new link to the file moves.
fn identity(scores: &Path) -> Option<(u64, u64, i64, i64)> {
    fs::metadata(scores).ok().map(|file| (file.ino(), file.size(), file.mtime(), file.mtime_nsec()))
}

impl SeenFiles {
    pub fn read(store: &Store, scores: &Path) -> Self {
        let bytes = fs::read(store.cache_dir().join(FILE)).unwrap_or_default();
        let mut seen: Self = postcard::from_bytes(&bytes).unwrap_or_default();
        if seen.version != VERSION || seen.scores != identity(scores) {
            seen.by_night.clear();
        }
        seen
    }

    pub fn write(self, store: &Store, scores: &Path) -> Result<()> {
        let path = store.cache_dir().join(FILE);
        let seen = Self { version: VERSION.into(), scores: identity(scores), ..self };
        write_atomically(&path, &postcard::to_stdvec(&seen).at(&path)?)
    }

    /// `path` is canonical.
    pub fn note(&mut self, place: String, path: &Path) {
        if let Some(stamp) = stamp_at(path).filter(|_| path.is_file()) {
            self.by_place.insert(place, (path.as_os_str().as_bytes().into(), stamp));
        }
    }

    /// Whether the file that was read at this place has gone or changed.
    pub fn has_left(&self, place: &str) -> bool {
        let has_changed =
            |(path, stamp): &(Vec<u8>, _)| stamp_at(OsStr::from_bytes(path).as_ref()) != Some(*stamp);
        self.by_place.get(place).is_some_and(has_changed)
    }
}
