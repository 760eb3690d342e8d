//! One skill's files, each with its report.

use super::file_report::{Draft, FileReport};
use super::kind::FileKind;
use crate::advisory::Advisories;
use crate::model::{FileRow, FileStatus};
use crate::signature::Signed;

pub struct CheckedFile {
    pub row: FileRow,
    pub kind: FileKind,
    /// `None` for what the operator excluded.
    pub report: Option<FileReport>,
    /// A link to something that the skill does not hold.
    pub leaves_skill: bool,
}

impl CheckedFile {
    pub(super) fn is_link(&self) -> bool {
        self.row.status == FileStatus::Link
    }

    pub(super) fn is_excluded(&self) -> bool {
        self.row.status == FileStatus::Excluded
    }
}

/// Two sections of one skill that say the same thing.
pub struct Repetition {
    pub file: String,
    pub line: u32,
    pub message: String,
}

/// What is known of a skill from outside its files.
pub struct Supply<'a> {
    pub advisories: &'a Advisories,
    pub signed: Option<Signed>,
    pub needs_signature: bool,
}

pub struct SkillFiles<'a> {
    /// The name of the skill's folder.
    pub folder: &'a str,
    /// Whether that folder is a whole repository, whose name an installer does not keep.
    pub is_repository: &'a dyn Fn() -> bool,
    /// Parsing every script is for an author: it would take several times as long as a scan.
    pub checks_scripts: bool,
    pub files: Vec<CheckedFile>,
    /// Which of `files` is the SKILL.md. For a package, none.
    pub skill_md: usize,
    pub has_links: bool,
    /// The files of nested skills, from this skill's folder.
    pub nested_files: Vec<String>,
    pub repetitions: Vec<Repetition>,
    /// Gives a file's decoded text again, for the rare checks that span files.
    pub text_of: &'a dyn Fn(usize) -> Option<String>,
    pub supply: Supply<'a>,
}

impl<'a> SkillFiles<'a> {
    pub fn of_package(
        folder: &'a str,
        files: Vec<CheckedFile>,
        text_of: &'a dyn Fn(usize) -> Option<String>,
        supply: Supply<'a>,
    ) -> Self {
        let (nested_files, repetitions) = Default::default();
        Self {
            checks_scripts: false,
            is_repository: &|| false,
            folder,
            skill_md: files.len(),
            files,
            has_links: false,
            nested_files,
            repetitions,
            text_of,
            supply,
        }
    }

    pub(super) fn take_drafts(&mut self) -> Findings {
        let mut findings = Findings::new();
        for (index, file) in self.files.iter_mut().enumerate() {
            let drafts = file.report.iter_mut().flat_map(|report| std::mem::take(&mut report.drafts));
            findings.extend(drafts.map(|draft| (Some(index), draft)));
        }
        findings
    }

    pub(super) fn reports(&self) -> impl Iterator<Item = (usize, &CheckedFile, &FileReport)> {
        self.files.iter().enumerate().filter_map(|(index, file)| Some((index, file, file.report.as_ref()?)))
    }
}

/// Drafts, each with the index of its file.
pub(super) type Findings = Vec<(Option<usize>, Draft)>;
