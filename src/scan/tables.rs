//! The four tables that grow with a registry, written side by side.

use crate::model::{CheckRow, FileRow, FindingRow, Result, SkillReport, SkillRow};
use crate::store::{StagedRun, TableWriter};

pub struct RunTables {
    skills: TableWriter<SkillRow>,
    files: TableWriter<FileRow>,
    findings: TableWriter<FindingRow>,
    checks: TableWriter<CheckRow>,
}

impl RunTables {
    pub fn create(run: &StagedRun) -> Result<Self> {
        Ok(Self {
            skills: run.writer()?,
            files: run.writer()?,
            findings: run.writer()?,
            checks: run.writer()?,
        })
    }

    pub fn write(&mut self, reports: Vec<SkillReport>) -> Result<()> {
        let (mut skills, mut files, mut findings, mut checks) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for report in reports {
            skills.push(report.skill);
            files.extend(report.files);
            findings.extend(report.findings);
            checks.extend(report.checks);
        }
        let (first, second) = rayon::join(
            || self.skills.write(&skills).and_then(|()| self.checks.write(&checks)),
            || self.findings.write(&findings).and_then(|()| self.files.write(&files)),
        );
        first.and(second)
    }

    pub fn finish(self) -> Result<()> {
        let (first, second) = rayon::join(
            || self.skills.finish().and_then(|()| self.checks.finish()),
            || self.findings.finish().and_then(|()| self.files.finish()),
        );
        first.and(second)
    }
}
