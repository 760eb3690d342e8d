//! Syncs every source, several at once, and says how each went.

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Instant;

use jiff::Timestamp;

use super::entry::{Listing, Tally};
use super::ledger::State;
use super::mirror::{Mirror, locked, root_of};
use super::{Settings, SourceSpec};
use crate::model::{Observer, Provenance, Result, SourceRow, SourceStatus};
use crate::store::{Store, StoreWriter};
use crate::text::{inert_line, redact, shorten};

/// Of each source's failures, the number that get a warning of their own.
const MOST_WARNINGS: usize = 10;
const LONGEST_CAUSE: usize = 400;

#[derive(Debug, serde::Serialize)]
pub struct Synced {
    #[serde(flatten)]
    pub row: SourceRow,
    pub downloaded: u64,
    pub removed: u64,
    /// Entries that the registry itself holds back. They are not among `failed`.
    pub withheld: u64,
    pub seconds: f64,
}

impl Synced {
    /// Whether something that the source offers could not be had.
    pub fn has_failed(&self) -> bool {
        self.row.status == SourceStatus::Stale || self.row.failed > Some(0)
    }
}

/// A source as the mirror holds it now.
pub struct Mirrored {
    /// `None` if it has never been synced. The folder is empty while every sync has failed.
    pub root: Option<PathBuf>,
    pub provenance: Provenance,
}

/// Reads the mirror, without the network.
pub fn mirrored(store: &Store, spec: &SourceSpec) -> Mirrored {
    let dir = store.mirror_dir().join(&spec.name);
    let state = State::read(&dir);
    let (is_readable, State { last, held, .. }) = (state.is_some(), state.unwrap_or_default());
    let unsynced = || stale_row(spec, None, "no sync has finished yet");
    let source = SourceRow { trust: spec.trust, ..last.unwrap_or_else(unsynced) };
    let root = root_of(&dir).filter(|_| is_readable);
    let folders = held.into_iter().map(|(path, held)| (path, held.origin)).collect();
    Mirrored {
        root,
        provenance: Provenance { source, folders, repository: None, pedigrees: Default::default() },
    }
}

/// The results are in the order of `specs`. An error means that the store could not be written.
pub fn sync_all(
    store: &StoreWriter,
    specs: &[SourceSpec],
    settings: &Settings,
    observer: &dyn Observer,
) -> Result<Vec<Synced>> {
    observer.begin("syncing sources", specs.len() as u64);
    let (waiting, results) = (Mutex::new(specs.iter().enumerate()), Mutex::new(Vec::new()));
    let next = || locked(&waiting).next();
    std::thread::scope(|scope| {
        for _ in 0..settings.sources_at_once.min(specs.len()) {
            scope.spawn(|| {
                while let Some((place, spec)) = next() {
                    let synced = sync_one(store, spec, settings, observer);
                    locked(&results).push((place, synced));
                    observer.advance(1);
                }
            });
        }
    });
    observer.end();
    let mut results = std::mem::take(&mut *locked(&results));
    results.sort_by_key(|(place, _)| *place);
    results.into_iter().map(|(_, synced)| synced).collect()
}

fn sync_one(
    store: &StoreWriter,
    spec: &SourceSpec,
    settings: &Settings,
    observer: &dyn Observer,
) -> Result<Synced> {
    let started = Instant::now();
    let mut mirror = Mirror::open(&spec.name, &spec.folder_name(), store, settings, observer)?;
    mirror.allows_private = spec.allows_private;
    let listing = spec.location.sync(&mirror);
    let (row, tally) = mirror.finish(|state, tally| describe(spec, listing, state, tally))?;
    warn(&row, &tally, observer);
    Ok(Synced {
        row,
        downloaded: tally.downloaded,
        removed: tally.removed,
        withheld: tally.withheld.len() as u64,
        seconds: started.elapsed().as_secs_f64(),
    })
}

/// A cause quotes what a registry sent, and ends up in a table that may be published.
fn publishable(cause: &str) -> String {
    inert_line(&shorten(&redact(cause), LONGEST_CAUSE)).into_owned()
}

fn stale_row(spec: &SourceSpec, last: Option<&SourceRow>, cause: &str) -> SourceRow {
    SourceRow {
        kind: spec.kind.into(),
        trust: spec.trust,
        origin: spec.location.origin(),
        revision: last.and_then(|last| last.revision.clone()),
        status: SourceStatus::Stale,
        synced_at: last.and_then(|last| last.synced_at),
        error: Some(publishable(&spec.hide_path(cause))),
        ..SourceRow::local(&spec.name)
    }
}

fn describe(spec: &SourceSpec, listing: Result<Listing>, state: &State, tally: &Tally) -> SourceRow {
    let mirrored = Some(state.held.len() as i64);
    let stale = |cause: &str| SourceRow { mirrored, ..stale_row(spec, state.last.as_ref(), cause) };
    let listing = match listing {
        Ok(listing) => listing,
        Err(error) => return stale(&error.to_string()),
    };
    let trouble =
        tally.failed.iter().chain(&tally.withheld).next().map(|(path, cause)| format!("{path}: {cause}"));
    let (listed, failed) = (Some(listing.entries as i64), Some(tally.failed.len() as i64));
    let row = SourceRow { listed, failed, ..stale(trouble.as_deref().unwrap_or_default()) };
    if !tally.failed.is_empty() && state.held.values().all(|held| held.origin.stale) {
        return row;
    }
    SourceRow {
        status: if trouble.is_some() { SourceStatus::Partial } else { SourceStatus::Fresh },
        revision: listing.revision,
        synced_at: Some(Timestamp::now()),
        error: trouble.and(row.error.clone()),
        ..row
    }
}

fn warn(row: &SourceRow, tally: &Tally, observer: &dyn Observer) {
    let name = &row.source;
    for (what, entries) in [("failed", &tally.failed), ("withheld", &tally.withheld)] {
        for (path, cause) in entries.iter().take(MOST_WARNINGS) {
            observer.warn(&publishable(&format!("{name}/{path}: {what}: {cause}")));
        }
        if entries.len() > MOST_WARNINGS {
            observer.warn(&format!("{name}: {} more {what}", entries.len() - MOST_WARNINGS));
        }
    }
    if row.status == SourceStatus::Stale {
        let copy =
            if row.mirrored > Some(0) { "its last copy is kept" } else { "there is no copy of it yet" };
        observer.warn(&format!("{name} is stale, and {copy}: {}", row.error.as_deref().unwrap_or_default()));
    }
}
