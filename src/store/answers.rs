//! What the last `dedupe` raised.

use std::cmp::Reverse;

use super::Store;
use super::table::table_path;
use crate::model::{CampaignRow, ClusterRow, Result};

impl Store {
    /// One row for each tampered skill, the worst first.
    pub fn tampered(&self) -> Result<Vec<ClusterRow>> {
        let mut rows = self.dedupe_table::<ClusterRow, ClusterRow>()?.rows_where(|row| row.tampered)?;
        rows.sort_by(|a, b| a.skill_id.cmp(&b.skill_id));
        rows.dedup_by(|a, b| a.skill_id == b.skill_id);
        rows.sort_by_key(|row| Reverse(row.added_severity));
        Ok(rows)
    }

    /// The largest first. A store that 0.1.0 wrote last has no such table.
    pub fn campaigns(&self) -> Result<Vec<CampaignRow>> {
        match table_path::<CampaignRow>(&self.dedupe_dir()).exists() {
            true => super::read_table(&self.dedupe_dir()),
            false => Ok(Vec::new()),
        }
    }
}
