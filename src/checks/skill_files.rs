//! One skill's files, each with its report.

use super::file_report::{Draft, FileReport};
use super::kind::FileKind;
use crate::model::{FileRow, FileStatus};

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

pub struct SkillFiles<'a> {
    /// The name of the skill's folder.
    pub folder: &'a str,
    /// Whether that folder is a whole repository, whose name an installer does not keep.
    pub is_repository: &'a dyn Fn() -> bool,
    /// Parsing every script is for an author: it would take several times as long as a scan.
    pub checks_scripts: bool,
    pub files: Vec<CheckedFile>,
    /// Which of `files` is the SKILL.md.
    pub skill_md: usize,
    pub has_links: bool,
    /// The files of nested skills, from this skill's folder.
    pub nested_files: Vec<String>,
    pub repetitions: Vec<Repetition>,
    /// Gives a file's decoded text again, for the rare checks that span files.
    pub text_of: &'a dyn Fn(usize) -> Option<String>,
}

impl SkillFiles<'_> {
    pub(super) fn reports(&self) -> impl Iterator<Item = (usize, &CheckedFile, &FileReport)> {
        self.files.iter().enumerate().filter_map(|(index, file)| Some((index, file, file.report.as_ref()?)))
    }
}

/// Drafts, each with the index of its file.
pub(super) type Findings = Vec<(Option<usize>, Draft)>;
