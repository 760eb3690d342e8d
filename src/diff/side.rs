//! One run's whole rows, for just the skills that differ.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::model::{FileRow, FileStatus, FindingRow, Result, SkillReport, SkillRow};
use crate::skill::pointer::SUBMODULE_REASON;
use crate::store::Run;

/// A skill as one run saw it.
pub struct Version {
    pub skill: SkillRow,
    /// Without those that the operator suppressed.
    pub findings: Vec<FindingRow>,
    /// The fingerprints of those.
    pub suppressed: HashSet<String>,
    files: BTreeMap<String, FileRow>,
}

impl From<&SkillReport> for Version {
    fn from(report: &SkillReport) -> Self {
        let suppressed = report.findings.iter().filter(|finding| finding.suppressed);
        Self {
            suppressed: suppressed.map(|finding| finding.fingerprint.clone()).collect(),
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

    /// Whether a file that `before` did not have as it is now was opened, and not read to its end.
    pub fn has_new_unread_file(&self, before: &Self) -> bool {
        let is_unread = |row: &&FileRow| row.reason.is_some() && row.bytes.is_some();
        self.files.values().filter(is_unread).any(|row| !self.has_same_file(before, &row.file))
    }

    pub fn files_differing_from(&self, other: &Self) -> Vec<String> {
        let names: BTreeSet<&String> = self.files.keys().chain(other.files.keys()).collect();
        names.into_iter().filter(|file| !self.has_same_file(other, file)).cloned().collect()
    }
}

#[derive(Default)]
pub struct Side(HashMap<String, Version>);

impl Side {
    pub fn load<'a>(run: &Run, ids: impl Iterator<Item = &'a str>) -> Result<Self> {
        let ids: HashSet<&str> = ids.collect();
        let mut versions = HashMap::new();
        if ids.is_empty() {
            return Ok(Self(versions));
        }
        let is_wanted = |id: &str| ids.contains(id);
        for skill in run.reader::<SkillRow, SkillRow>()?.rows_of_skills(is_wanted)? {
            let version =
                Version { skill, findings: Vec::new(), suppressed: HashSet::new(), files: BTreeMap::new() };
            versions.insert(version.skill.skill_id.clone(), version);
        }
        for finding in run.reader::<FindingRow, FindingRow>()?.rows_of_skills(is_wanted)? {
            match versions.get_mut(&finding.skill_id) {
                Some(version) if finding.suppressed => drop(version.suppressed.insert(finding.fingerprint)),
                Some(version) => version.findings.push(finding),
                None => {}
            }
        }
        for file in run.reader::<FileRow, FileRow>()?.rows_of_skills(is_wanted)? {
            if let Some(version) = versions.get_mut(&file.skill_id) {
                version.files.insert(file.file.clone(), file);
            }
        }
        Ok(Self(versions))
    }

    /// For a run that did not list submodules or files under `.git`: takes those of the skills `ids`
    /// as excluded from it, since they may have been there all along. Gives the skills that have any.
    pub fn excuse_unlisted<'a>(&mut self, ids: impl Iterator<Item = &'a String>) -> Vec<String> {
        let mut excused = Vec::new();
        for id in ids {
            for row in self.0.get_mut(id).into_iter().flat_map(|version| version.files.values_mut()) {
                let is_submodule = row.reason.as_ref().is_some_and(|why| why.starts_with(SUBMODULE_REASON));
                let mut folders = row.file.rsplit('/').skip(1);
                if is_submodule || folders.any(|folder| matches!(folder, ".git" | ".git-files")) {
                    row.status = FileStatus::Excluded;
                    excused.push(id.clone());
                }
            }
        }
        excused
    }

    pub fn get(&self, id: &Option<String>) -> Option<&Version> {
        self.0.get(id.as_ref()?)
    }
}
