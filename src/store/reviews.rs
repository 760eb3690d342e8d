//! `triage/reviews.parquet`: primary data, replaced whole and never pruned.

use std::fs;
use std::path::PathBuf;

use foldhash::HashMap;

use super::{Store, TableReader, TableWriter};
use crate::disk::sync_dir;
use crate::model::{AtPath, Result, ReviewRow};

impl Store {
    fn reviews_path(&self) -> PathBuf {
        self.triage_path::<ReviewRow>()
    }

    /// The reviews that `keep` accepts. A store of 0.1.0 has none.
    pub fn reviews(&self, keep: impl FnMut(&ReviewRow) -> bool) -> Result<Vec<ReviewRow>> {
        let path = self.reviews_path();
        if path.exists() { TableReader::open(&path)?.rows_where(keep) } else { Ok(Vec::new()) }
    }

    /// The opinion on each digest that `is_wanted` accepts and that has one. Among models and prompts,
    /// `harmful` beats `honest`, and then the newest counts.
    pub fn opinions(&self, is_wanted: impl Fn(&str) -> bool) -> Result<HashMap<String, ReviewRow>> {
        let mut rows = self.reviews(|row| row.opinion.is_some() && is_wanted(&row.digest))?;
        rows.sort_by_key(|row| (row.opinion, row.reviewed_at));
        Ok(rows.into_iter().map(|row| (row.digest.clone(), row)).collect())
    }

    /// For the one `review` that may run at a time, which does not hold the store's lock.
    pub fn replace_reviews(&self, rows: &[ReviewRow]) -> Result<()> {
        let path = self.reviews_path();
        let (dir, staged) = (path.with_file_name("."), path.with_file_name(".reviews.next"));
        fs::create_dir_all(path.parent().unwrap_or(&dir)).at(&dir)?;
        let mut writer = TableWriter::create(&staged, None)?;
        writer.write(rows)?;
        writer.finish()?;
        fs::rename(&staged, &path).at(&path)?;
        sync_dir(&dir)
    }

    pub(super) fn create_missing_reviews(&self) -> Result<()> {
        if self.reviews_path().exists() { Ok(()) } else { self.replace_reviews(&[]) }
    }
}
