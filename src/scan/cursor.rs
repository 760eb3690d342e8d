//! Reads a run's tables in order, a row at a time.

use crate::model::{CheckRow, DependencyRow, FileRow, FindingRow, Result, SkillReport, SkillRow, Table};
use crate::store::{Run, TableReader};

pub(super) struct Cursor<T> {
    batches: TableReader<T>,
    pub rows: std::vec::IntoIter<T>,
}

impl<T: Table> Cursor<T> {
    pub fn of(run: &Run) -> Result<Self> {
        Ok(Self { batches: run.reader::<T, T>()?, rows: Vec::new().into_iter() })
    }

    pub fn peek(&mut self) -> Result<Option<&T>> {
        while self.rows.as_slice().is_empty() {
            let Some(batch) = self.batches.next() else { break };
            self.rows = batch?.into_iter();
        }
        Ok(self.rows.as_slice().first())
    }

    fn take_while(&mut self, belongs: impl Fn(&T) -> bool) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        while self.peek()?.is_some_and(&belongs) {
            rows.extend(self.rows.next());
        }
        Ok(rows)
    }
}

/// Each skill's rows, as the scan gave them.
pub(super) struct Reports {
    skills: Cursor<SkillRow>,
    files: Cursor<FileRow>,
    findings: Cursor<FindingRow>,
    checks: Cursor<CheckRow>,
    dependencies: Cursor<DependencyRow>,
}

impl Reports {
    pub fn of(run: &Run) -> Result<Self> {
        Ok(Self {
            skills: Cursor::of(run)?,
            files: Cursor::of(run)?,
            findings: Cursor::of(run)?,
            checks: Cursor::of(run)?,
            dependencies: Cursor::of(run)?,
        })
    }

    pub fn next(&mut self) -> Result<Option<SkillReport>> {
        self.skills.peek()?;
        let Some(skill) = self.skills.rows.next() else { return Ok(None) };
        let id = &skill.skill_id;
        Ok(Some(SkillReport {
            files: self.files.take_while(|row| row.skill_id == *id)?,
            findings: self.findings.take_while(|row| row.skill_id == *id)?,
            checks: self.checks.take_while(|row| row.skill_id == *id)?,
            dependencies: self.dependencies.take_while(|row| row.skill_id.as_ref() == Some(id))?,
            skill,
        }))
    }
}
