//! Joins new scores to stored ones through files, so that neither set has to fit in memory.

use std::path::{Path, PathBuf};

use super::import::fingerprint;
use super::link::Linker;
use crate::model::{Result, ScoreRow, Standing};
use crate::store::{TableReader, TableWriter};

pub struct Merged {
    /// The stored file itself, if nothing has changed.
    pub path: PathBuf,
    /// Rows that counted until now, and have been superseded.
    pub superseded_rows: u64,
}

/// Writes the stored rows and then the imported ones to `to`, each with its standing.
pub fn merge(
    [stored, imported]: [&Path; 2],
    standings: &[Option<Standing>],
    linker: &Linker,
    to: &Path,
) -> Result<Merged> {
    let mut writer = TableWriter::<ScoreRow>::create(to, None)?;
    let mut merged = Merged { path: to.into(), superseded_rows: 0 };
    let mut standings = standings.iter().copied();
    let mut change = 0u64;
    for (path, is_stored) in [(stored, true), (imported, false)] {
        for batch in TableReader::<ScoreRow>::open(path)? {
            let mut rows = batch?;
            rows.retain_mut(|row| {
                if is_stored {
                    change = change.wrapping_sub(fingerprint(row));
                }
                let Some(standing) = standings.next().flatten() else { return false };
                if standing == Standing::Superseded {
                    merged.superseded_rows += u64::from(row.standing != Some(standing));
                }
                row.standing = Some(standing);
                linker.link(row);
                change = change.wrapping_add(fingerprint(row));
                true
            });
            writer.write(&rows)?;
        }
    }
    writer.finish()?;
    Ok(if change == 0 { Merged { path: stored.into(), ..merged } } else { merged })
}
