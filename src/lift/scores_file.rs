//! The file in which `eval run` and `evolve` leave their scores.

use std::path::Path;

use crate::disk::write_atomically;
use crate::model::{AtPath, Result, ScoreRow};

/// The name to give it. It is recognised by its content under any name.
pub const SCORES_FILE: &str = "scores.json";
pub(super) const FORMAT: &str = "catalog-scores";
pub(super) const FORMAT_VERSION: u64 = 1;

/// Writes one JSON object, with a row on each line so that an error can name the line.
pub fn write_scores_file(path: &Path, scores: &[ScoreRow]) -> Result<()> {
    let rows = scores.iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>().at(path)?;
    let json = format!(
        "{{\"format\": \"{FORMAT}\", \"format_version\": {FORMAT_VERSION}, \"scores\": [\n{}\n]}}\n",
        rows.join(",\n")
    );
    write_atomically(path, json.as_bytes())
}
