//! JSON files that outlive the version of `catalog` that wrote them.

use std::path::Path;

use serde_json::Value;

use crate::model::{AtPath, Result};

/// Refuses a file whose `field` names a format after `known`. Call it before parsing the rest: a
/// newer file may have any shape, and must not pass for a damaged one.
pub fn refuse_newer(path: &Path, file: &Value, field: &str, known: u32) -> Result<()> {
    let version = &file[field];
    match version.as_f64().or_else(|| version.as_str()?.parse().ok()) {
        Some(version) if version > known.into() => {
            Err(format!("this has format {version}, and this catalog reads up to {known}. Upgrade catalog"))
                .at_input(path)
        }
        _ => Ok(()),
    }
}
