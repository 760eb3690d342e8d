//! Small state files. One that cannot be read is an error, and so is never written over.

use std::io::ErrorKind;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::disk::{read_limited, refuse_newer, write_atomically};
use crate::model::{AtPath, Error, Result};

/// Of the files under `.hub/catalog`.
pub const FORMAT_VERSION: u32 = 1;
const LARGEST_FILE: u64 = 256 << 20;

/// `None` if there is no such file.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    match read_limited(path, LARGEST_FILE) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => Ok(Some(crate::text::decode(&other.at(path)?).into_owned())),
    }
}

pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    read_text(path)?
        .map(|text| serde_json::from_str(&text).map_err(|error| damaged(path, &error)))
        .transpose()
}

/// As [`read`], but a file whose `field` names a format after `known` is refused.
pub fn read_up_to<T: DeserializeOwned>(path: &Path, field: &str, known: u32) -> Result<Option<T>> {
    let Some(file) = read(path)? else { return Ok(None) };
    refuse_newer(path, &file, field, known)?;
    serde_json::from_value(file).map(Some).map_err(|error| damaged(path, &error))
}

/// A file under `.hub/catalog`.
pub fn read_own<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    read_up_to(path, "format_version", FORMAT_VERSION)
}

fn damaged(path: &Path, error: &serde_json::Error) -> Error {
    let fault = if error.is_eof() { "is cut short" } else { "is not the JSON expected" };
    Error::unfinished(format!("{} {fault} ({error}). Repair it, or move it away", path.display()))
}

pub fn write(path: &Path, value: &impl Serialize) -> Result<()> {
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder).at(folder)?;
    }
    write_atomically(path, (serde_json::to_string_pretty(value).at(path)? + "\n").as_bytes())
}
