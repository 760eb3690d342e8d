//! One run's whole rows, for just the skills that differ.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::model::{FileRow, FileStatus, FindingRow, Result, SkillReport, SkillRow};
use crate::store::Run;

/// A skill as one run saw it.
pub struct Version {
    pub skill: SkillRow,
    /// Without those that the operator suppressed.
    pub findings: Vec<FindingRow>,
    files: BTreeMap<String, FileRow>,
}

impl From<&SkillReport> for Version {
    fn from(report: &SkillReport) -> Self {
        Self {
            skill: report.skill.clone(),
            findings: report.findings.iter().filter(|finding| !finding.suppressed).cloned().collect(),
            files: report.files.iter().map(|file| (file.file.clone(), file.clone())).collect(),
        }
    }
}

impl Version {
    /// A file that either run excluded was not read, so is not known to differ.
    pub fn has_same_file(&self, other: &Self, file: &str) -> bool {
        let (one, other) = (self.files.get(file), other.files.get(file));
        let is_excluded = [one, other].into_iter().flatten().any(|row| row.status == FileStatus::Excluded);
        is_excluded || one.map(|row| (&row.digest, row.bytes)) == other.map(|row| (&row.digest, row.bytes))
    }

    pub fn files_differing_from(&self, other: &Self) -> Vec<String> {
        let names: BTreeSet<&String> = self.files.keys().chain(other.files.keys()).collect();
        names.into_iter().filter(|file| !self.has_same_file(other, file)).cloned().collect()
    }
}

pub struct Side(HashMap<String, Version>);

impl Side {
    pub fn load<'a>(run: &Run, ids: impl Iterator<Item = &'a str>) -> Result<Self> {
        let ids: HashSet<&str> = ids.collect();
        let mut versions = HashMap::new();
        if ids.is_empty() {
            return Ok(Self(versions));
        }
        for skill in run.reader::<SkillRow, SkillRow>()?.rows_where(|row| ids.contains(&*row.skill_id))? {
            let version = Version { skill, findings: Vec::new(), files: BTreeMap::new() };
            versions.insert(version.skill.skill_id.clone(), version);
        }
        for batch in run.reader::<FindingRow, FindingRow>()? {
            for finding in batch?.into_iter().filter(|finding| !finding.suppressed) {
                if let Some(version) = versions.get_mut(&finding.skill_id) {
                    version.findings.push(finding);
                }
            }
        }
        for batch in run.reader::<FileRow, FileRow>()? {
            for file in batch? {
                if let Some(version) = versions.get_mut(&file.skill_id) {
                    version.files.insert(file.file.clone(), file);
                }
            }
        }
        Ok(Self(versions))
    }

    pub fn get(&self, id: &Option<String>) -> Option<&Version> {
        self.0.get(id.as_ref()?)
    }
}
