//! The tables that grow with a registry, written side by side.

use crate::model::{
    CheckRow, DependencyRow, FileRow, FindingRow, PackageReport, Result, SkillReport, SkillRow,
};
use crate::store::{StagedRun, TableWriter};

pub struct RunTables {
    skills: TableWriter<SkillRow>,
    files: TableWriter<FileRow>,
    findings: TableWriter<FindingRow>,
    checks: TableWriter<CheckRow>,
    dependencies: TableWriter<DependencyRow>,
}

impl RunTables {
    pub fn create(run: &StagedRun) -> Result<Self> {
        Ok(Self {
            skills: run.writer()?,
            files: run.writer()?,
            findings: run.writer()?,
            checks: run.writer()?,
            dependencies: run.writer()?,
        })
    }

    pub fn write(&mut self, reports: Vec<SkillReport>) -> Result<()> {
        let (mut skills, mut files, mut findings, mut checks) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let mut dependencies = Vec::new();
        for report in reports {
            dependencies.extend(report.dependencies);
            skills.push(report.skill);
            files.extend(report.files);
            findings.extend(report.findings);
            checks.extend(report.checks);
        }
        let (first, second) = rayon::join(
            || {
                self.skills
                    .write(&skills)
                    .and_then(|()| self.checks.write(&checks))
                    .and_then(|()| self.dependencies.write(&dependencies))
            },
            || self.findings.write(&findings).and_then(|()| self.files.write(&files)),
        );
        first.and(second)
    }

    /// Packages come last, since each needs the verdicts of its skills.
    pub fn finish(mut self, run: &StagedRun, reports: Vec<PackageReport>) -> Result<()> {
        let (mut packages, mut files, mut findings) = (Vec::new(), Vec::new(), Vec::new());
        for report in reports {
            self.dependencies.write(&report.dependencies)?;
            packages.push(report.package);
            files.extend(report.files);
            findings.extend(report.findings);
        }
        let (first, second) = rayon::join(
            || {
                self.skills
                    .finish()
                    .and_then(|()| self.checks.finish())
                    .and_then(|()| self.dependencies.finish())
                    .and_then(|()| run.write(&packages))
            },
            || {
                self.findings
                    .finish()
                    .and_then(|()| self.files.finish())
                    .and_then(|()| run.write(&files))
                    .and_then(|()| run.write(&findings))
            },
        );
        first.and(second)
    }
}
