//! Takes damaged tables out of the way, so that they stop no view and no later command.
//! Scores are primary data, and are never touched.

use std::fs;
use std::path::Path;

use super::layout::EMPTY_RUN;
use super::soundness::{Depth, check_table};
use super::table::table_path;
use super::writer::{write_empty_changes, write_empty_dedupe};
use super::{Run, StoreWriter, write_table};
use crate::disk::{create_private_dir, remove_tree};
use crate::model::{AtPath, CampaignRow, ClusterRow, DedupeRow, DuplicateRow, LiftRow, Observer, Result};

impl StoreWriter {
    /// Moves each damaged run to `damaged/`, and gives them as they lie there. Whatever `depth` is, it
    /// reads every byte of the latest run and of one other, so that each has its turn.
    pub fn heal(&self, depth: Depth, observer: &dyn Observer) -> Result<Vec<Run>> {
        let runs = self.runs()?;
        let latest = runs.last().map(|run| run.id.as_str()).unwrap_or_default();
        let turn = crc32fast::hash(latest.as_bytes()) as usize % runs.len().max(1);
        let departed = self.departed_runs()?;
        let mut moved = Vec::new();
        for (place, run) in runs.iter().chain(&departed).enumerate() {
            let depth = if place == turn || run.id == latest { Depth::EveryByte } else { depth };
            self.heal_changes(&run.id, depth, observer)?;
            if let Err(damage) = run.check(depth) {
                observer.warn(&format!("run {} is damaged, and is moved to damaged/: {damage}", run.id));
                moved.push(self.set_aside(run)?);
            }
        }
        self.heal_changes(EMPTY_RUN, depth, observer)?;
        self.heal_answers(depth, observer)?;
        self.create_missing_tables()?;
        self.record_latest()?;
        Ok(moved)
    }

    fn set_aside(&self, run: &Run) -> Result<Run> {
        let aside = Run { id: run.id.clone(), dir: self.damaged_dir().join(&run.id) };
        create_private_dir(&self.damaged_dir())?;
        remove_tree(&aside.dir).at(&aside.dir)?;
        fs::rename(&run.dir, &aside.dir).at(&run.dir)?;
        Ok(aside)
    }

    fn heal_changes(&self, run_id: &str, depth: Depth, observer: &dyn Observer) -> Result<()> {
        let path = self.changes_path(run_id);
        if let Some(Err(damage)) = path.exists().then(|| check_table(&path, depth)) {
            observer.warn(&format!("a table of changes is damaged, and is moved to damaged/: {damage}"));
            create_private_dir(&self.damaged_dir())?;
            fs::rename(&path, self.damaged_dir().join(format!("changes-{run_id}.parquet"))).at(&path)?;
        }
        if run_id == EMPTY_RUN && !path.exists() {
            let staged = self.stage()?;
            write_empty_changes(staged.path())?;
            move_file(staged.path(), &path)?;
        }
        Ok(())
    }

    /// Empties the tables of `dedupe` and the summary of `lift` if they are damaged.
    pub(super) fn heal_answers(&self, depth: Depth, observer: &dyn Observer) -> Result<()> {
        let dir = self.dedupe_dir();
        let campaigns = table_path::<CampaignRow>(&dir);
        // 0.1.0 wrote none.
        if !campaigns.exists() {
            let staged = self.stage()?;
            write_table::<CampaignRow>(staged.path(), Some(EMPTY_RUN), &[])?;
            move_file(staged.path(), &campaigns)?;
        }
        let tables = [
            table_path::<DedupeRow>(&dir),
            table_path::<DuplicateRow>(&dir),
            table_path::<ClusterRow>(&dir),
            campaigns,
        ];
        if let Err(damage) = tables.iter().try_for_each(|path| check_table(path, depth)) {
            observer.warn(&format!("dedupe/ is damaged, and is empty until the next `dedupe`: {damage}"));
            let staged = self.stage()?;
            write_empty_dedupe(staged.path())?;
            self.replace(staged, &dir)?;
        }
        let path = table_path::<LiftRow>(&self.lift_dir());
        if let Err(damage) = check_table(&path, depth) {
            observer
                .warn(&format!("the lift table is damaged, and is empty until the next `lift`: {damage}"));
            let staged = self.stage()?;
            write_table::<LiftRow>(staged.path(), None, &[])?;
            move_file(staged.path(), &path)?;
        }
        Ok(())
    }
}

/// Moves the file of that name from the folder `staged` to `target`.
fn move_file(staged: &Path, target: &Path) -> Result<()> {
    fs::rename(staged.join(target.file_name().unwrap_or_default()), target).at(target)
}
