//! What a source offers the mirror, and what comes of it.

use crate::model::{Origin, Pedigrees};

/// The path of an entry that is the whole source.
pub(super) const WHOLE: &str = ".";

/// One entry of a listing.
pub(super) struct Entry<T> {
    /// From the mirror's root.
    pub path: String,
    /// Changes whenever the content does. `None` if only fetching can tell.
    pub key: Option<String>,
    pub origin: Origin,
    pub detail: T,
}

/// What came of fetching an entry into an empty folder. An error of kind `Usage` is the entry's
/// own fault; any other is the server's or the disk's.
pub(super) enum Got {
    /// With whatever only the fetch could tell.
    Written {
        key: Option<String>,
        revision: Option<String>,
        pedigrees: Pedigrees,
    },
    Unchanged,
    /// Listed, but deleted since.
    Gone,
    /// The registry holds it back for now, and says why.
    Withheld(String),
}

pub(super) const WRITTEN: Got = Got::Written { key: None, revision: None, pedigrees: Pedigrees::new() };

#[derive(Default)]
pub(super) struct Tally {
    pub downloaded: u64,
    pub removed: u64,
    /// Each entry's path, and the cause.
    pub failed: Vec<(String, String)>,
    pub withheld: Vec<(String, String)>,
}

/// What a source says once its whole listing has been read.
pub(super) struct Listing {
    pub entries: usize,
    pub revision: Option<String>,
}
