//! A skill to compare that is held whole: a folder that was just checked, or one from the store.

use super::signs::{Sign, Signs, folder_between};
use super::subject::{Holder, Subject};
use crate::index::{Corpus, Shingles, traits_of_skill};
use crate::model::{FileRow, Result, SkillReport, SkillRow};
use crate::skill::body_of;

pub struct Party {
    pub row: SkillRow,
    pub(super) files: Vec<FileRow>,
    pub(super) skill_md: String,
    pub(super) shingles: Shingles,
    signs: Vec<Sign>,
}

impl Party {
    /// `nested` are the skills inside `report`'s folder.
    pub fn checked(report: &SkillReport, nested: &[SkillReport], skill_md: String) -> Self {
        let signs = [report].into_iter().chain(nested).flat_map(|inner| {
            let folder = folder_between(&report.skill, &inner.skill);
            inner.findings.iter().filter_map(move |finding| Sign::of(finding, &folder))
        });
        Self::new(report.skill.clone(), report.files.clone(), skill_md, signs.collect())
    }

    pub fn stored(corpus: &Corpus, at: usize) -> Result<Self> {
        let row = corpus.skills[at].clone();
        let skill_md = corpus.text(&row).ok_or_else(|| {
            crate::model::Error::unfinished(format!(
                "{}: its SKILL.md is not in the store. Run `catalog scan` again",
                row.skill_id
            ))
        })?;
        let files =
            corpus.run.reader::<FileRow, FileRow>()?.rows_where(|file| file.skill_id == row.skill_id)?;
        let signs = Signs::read(corpus)?.subject(corpus, at).signs.to_vec();
        Ok(Self::new(row, files, skill_md, signs))
    }

    fn new(row: SkillRow, files: Vec<FileRow>, skill_md: String, signs: Vec<Sign>) -> Self {
        Self { shingles: Shingles::of(body_of(&skill_md)), row, files, skill_md, signs }
    }

    pub(super) fn traits(&self) -> Vec<u32> {
        traits_of_skill(&self.row, &self.skill_md, self.files.iter().map(|row| (&row.file, &row.digest)))
    }

    pub(super) fn subject(&self) -> Subject<'_> {
        Subject { row: &self.row, signs: &self.signs, holder: Holder::Memory(&self.skill_md, &self.files) }
    }
}
