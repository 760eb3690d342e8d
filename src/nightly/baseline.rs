//! The run that tonight is compared with. It moves only once a night has been reported, so that
//! neither a kill nor a scan by hand can swallow a rug pull.

use std::fs;

use crate::disk::{refuse_newer, write_atomically};
use crate::model::{AtPath, Result};
use crate::store::{Run, Store, StoreWriter};

const FILE_NAME: &str = "nightly.json";
const FORMAT_VERSION: u32 = 1;

#[derive(serde::Serialize, serde::Deserialize)]
struct Marker {
    format_version: u32,
    last_reported: String,
}

/// A marker that is missing or damaged names no run.
pub(super) fn last_reported(store: &Store) -> Result<Option<String>> {
    let path = store.root().join(FILE_NAME);
    let file = serde_json::from_slice(&fs::read(&path).unwrap_or_default()).unwrap_or_default();
    refuse_newer(&path, &file, "format_version", FORMAT_VERSION)?;
    Ok(serde_json::from_value::<Marker>(file).ok().map(|marker| marker.last_reported))
}

/// Call it before tonight's scan. With no night reported yet, the latest run takes the place.
pub fn baseline(store: &StoreWriter) -> Result<Option<Run>> {
    let id = last_reported(store)?;
    if let Some(run) = store.runs()?.into_iter().find(|run| Some(&run.id) == id.as_ref()) {
        return Ok(Some(run));
    }
    store.latest()?.map(|run| set_baseline(store, &run).map(|()| run)).transpose()
}

pub fn set_baseline(store: &StoreWriter, run: &Run) -> Result<()> {
    let path = store.root().join(FILE_NAME);
    let marker = Marker { format_version: FORMAT_VERSION, last_reported: run.id.clone() };
    write_atomically(&path, (serde_json::to_string_pretty(&marker).at(&path)? + "\n").as_bytes())
}
