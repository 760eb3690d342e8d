//! The run that tonight is compared with. It moves only once a night has been reported, so that
//! neither a kill nor a scan by hand can swallow a rug pull.

use std::fs;

use crate::disk::{refuse_newer, write_atomically};
use crate::model::{AtPath, Observer, Result};
use crate::store::{Run, Store, StoreWriter};

const FILE_NAME: &str = "nightly.json";
const FORMAT_VERSION: u32 = 1;

#[derive(serde::Serialize, serde::Deserialize)]
struct Marker {
    format_version: u32,
    last_reported: String,
}

#[derive(Default)]
pub(super) struct Baseline {
    pub run: Option<Run>,
    /// The id of the last night, if its run cannot be read.
    pub lost: Option<String>,
    /// Whether `run` is only a guess at the last night.
    pub is_guess: bool,
}

/// What the marker says, unless it is missing or damaged.
fn marked(store: &Store) -> Result<Option<String>> {
    let path = store.root().join(FILE_NAME);
    let file = serde_json::from_slice(&fs::read(&path).unwrap_or_default()).unwrap_or_default();
    refuse_newer(&path, &file, "format_version", FORMAT_VERSION)?;
    Ok(serde_json::from_value::<Marker>(file).ok().map(|marker| marker.last_reported))
}

/// The id of the last night that was reported, which is recorded in two places.
pub(super) fn last_reported(store: &StoreWriter) -> Result<Option<String>> {
    let (marked, last) = (marked(store)?, store.nights()?.pop_last());
    match store.unpruned_runs()?.into_iter().find(|run| Some(&run.id) == marked.as_ref()) {
        Some(run) if Some(&run.id) > last.as_ref() => store.mark_night(&run.id).map(|()| Some(run.id)),
        _ => Ok(last.or(marked)),
    }
}

/// Call it before tonight's scan.
pub(super) fn baseline(store: &StoreWriter, observer: &dyn Observer) -> Result<Baseline> {
    let is_damaged = marked(store)?.is_none() && store.root().join(FILE_NAME).exists();
    if is_damaged {
        observer.warn(&format!("{FILE_NAME} is damaged, and is written again"));
    }
    let (last, nights) = (last_reported(store)?, store.nights()?);
    let mut runs = store.unpruned_runs()?;
    let Some(last) = last else {
        // With no night on record, the last run that was compared takes the place, else the latest.
        runs.sort_by_key(|run| store.changes_path(&run.id).exists());
        let run = runs.into_iter().rfind(|run| run.check_comparable().is_ok());
        run.iter().try_for_each(|run| set_baseline(store, run))?;
        return Ok(Baseline { run, lost: None, is_guess: is_damaged });
    };
    runs.retain(|run| run.id <= last);
    runs.sort_by_key(|run| nights.contains(&run.id));
    let run = runs.into_iter().rfind(|run| run.check_comparable().is_ok());
    let lost = run.as_ref().is_none_or(|run| run.id != last).then_some(last);
    Ok(Baseline { run, lost, is_guess: false })
}

pub(super) fn set_baseline(store: &StoreWriter, run: &Run) -> Result<()> {
    store.mark_night(&run.id)?;
    let path = store.root().join(FILE_NAME);
    let marker = Marker { format_version: FORMAT_VERSION, last_reported: run.id.clone() };
    write_atomically(&path, (serde_json::to_string_pretty(&marker).at(&path)? + "\n").as_bytes())
}
