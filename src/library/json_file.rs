//! Small state files. One that cannot be read is an error, and so is never written over.

use std::io::ErrorKind;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::disk::{read_limited, write_atomically};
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
    let parse = |text: String| {
        serde_json::from_str(&text).map_err(|error| {
            let fault = if error.is_eof() { "is cut short" } else { "is not the JSON expected" };
            Error::unfinished(format!("{} {fault} ({error}). Repair it, or move it away", path.display()))
        })
    };
    read_text(path)?.map(parse).transpose()
}

pub fn write(path: &Path, value: &impl Serialize) -> Result<()> {
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder).at(folder)?;
    }
    write_atomically(path, (serde_json::to_string_pretty(value).at(path)? + "\n").as_bytes())
}

pub fn refuse_newer(path: &Path, version: u64, known: u32) -> Result<()> {
    if version > u64::from(known) {
        let path = path.display();
        return Err(Error::usage(format!(
            "{path} has format {version}, and this catalog reads up to {known}"
        )));
    }
    Ok(())
}
