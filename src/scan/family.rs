//! Reads and judges one outermost skill and those nested in it.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use rayon::prelude::*;

use super::cache::ResultCache;
use super::{ScanSettings, Source};
use crate::checks::{
    CheckedFile, Checker, FileKind, FileReport, Repetition, SkillFiles, inherit_from_nested,
};
use crate::model::{Digest, FileRow, FileStatus, Result, SkillReport, SkillRow};
use crate::skill::{
    Contents, DigestBuilder, Entry, EntryDigest, EntryKind, FoundSkill, Link, LinkTarget, Mmap,
    portable_path, read_file,
};
use crate::store::Content;
use crate::text::decode;

/// A skill's further files are listed and not read.
const MOST_FILES: usize = 50_000;
const FAULT: &str = "catalog failed on this input; please report it";

/// Given a skill's Markdown files by name, SKILL.md first.
pub type FindRepetitions<'a> = &'a (dyn Fn(&[(String, String)]) -> Vec<Repetition> + Sync);

pub(super) struct Reader<'a> {
    pub checker: &'a Checker,
    pub settings: &'a ScanSettings,
    /// Where results and SKILL.md texts are kept, when there is a store.
    pub store: Option<(&'a ResultCache, &'a Content)>,
    pub find_repetitions: Option<FindRepetitions<'a>>,
}

thread_local! {
    static BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

pub(super) fn skill_id(source: &str, path: &str) -> String {
    if path == "." { source.into() } else { [source, "/", path].concat() }
}

impl Reader<'_> {
    /// `family` has each nested skill after its parent. An error is the store's, never a skill's.
    pub fn check_family(&self, source: &Source, family: &[FoundSkill]) -> Result<Vec<SkillReport>> {
        let Some((skill, below)) = family.split_first() else { return Ok(Vec::new()) };
        let branches: Vec<&[FoundSkill]> =
            below.chunk_by(|_, next| next.parent.as_ref() != Some(&skill.path)).collect();
        let nested = branches
            .par_iter()
            .map(|branch| self.check_family(source, branch))
            .collect::<Result<Vec<_>>>()?;

        let id = skill_id(&source.name, &skill.path);
        let read = skill
            .entries
            .par_iter()
            .enumerate()
            .with_min_len(8)
            .map(|(index, entry)| self.check_entry(&id, skill, index, entry));
        let (files, digests): (Vec<CheckedFile>, Vec<_>) =
            read.collect::<Result<Vec<_>>>()?.into_iter().unzip();
        let mut digest = DigestBuilder::default();
        for (entry, entry_digest) in skill.entries.iter().zip(digests) {
            entry_digest.into_iter().for_each(|entry_digest| digest.add(&entry.relative, entry_digest));
        }
        for (branch, reports) in branches.iter().zip(&nested) {
            let child = &reports[0].skill;
            if let Some(child_digest) = Digest::parse(&child.digest).filter(|_| !child.is_excluded()) {
                digest.add_nested(skill, &branch[0], child_digest);
            }
        }
        let skill_md = skill.entries.iter().position(|entry| entry.relative == skill.skill_md).unwrap_or(0);
        let row = SkillRow {
            skill_id: id,
            source: source.name.clone(),
            path: skill.path.clone(),
            parent_id: skill.parent.as_ref().map(|parent| skill_id(&source.name, parent)),
            digest: digest.finish().to_string(),
            file_count: files.len() as i64,
            bytes: files.iter().filter_map(|file| file.row.bytes).sum(),
            skill_md_digest: files[skill_md].row.digest.clone(),
            ..SkillRow::default()
        };
        let folder = if skill.path == "." {
            &super::folder_name(&source.root)
        } else {
            skill.path.rsplit('/').next().unwrap_or_default()
        };
        let mut report = self.judge(row, folder, skill, below, files, skill_md);
        nested.iter().for_each(|reports| inherit_from_nested(&mut report.skill, &reports[0].skill));
        source.provenance.stamp(&mut report.skill);
        Ok([report].into_iter().chain(nested.into_iter().flatten()).collect())
    }

    fn judge(
        &self,
        row: SkillRow,
        folder: &str,
        skill: &FoundSkill,
        below: &[FoundSkill],
        files: Vec<CheckedFile>,
        skill_md: usize,
    ) -> SkillReport {
        let text_of = |index: usize| {
            let text = |contents: Contents| match contents {
                Contents::Whole(bytes) => Some(decode(bytes).into_owned()),
                Contents::Oversized { .. } => None,
            };
            let entry = &skill.entries[index];
            let path = match entry.kind {
                EntryKind::Link => Link::inspect(&skill.dir, &entry.relative).ok()?.target.inside()?,
                _ => skill.dir.join(&entry.relative),
            };
            read_file(&path, Mmap::Never, &mut Vec::new(), text).ok()?
        };
        let repetitions = self.find_repetitions.map_or_else(Vec::new, |find| {
            let is_reference = |index: &usize| {
                *index != skill_md
                    && files[*index].row.status == FileStatus::Scanned
                    && files[*index].kind.is_markdown()
            };
            let pages = [skill_md]
                .into_iter()
                .filter(|index| files[*index].report.is_some())
                .chain((0..files.len()).filter(is_reference));
            find(
                &pages
                    .filter_map(|index| Some((files[index].row.file.clone(), text_of(index)?)))
                    .collect::<Vec<_>>(),
            )
        });
        let from_skill = |nested: &FoundSkill, entry: &Entry| {
            nested.dir.join(&entry.relative).strip_prefix(&skill.dir).ok().map(portable_path)
        };
        let skill_files = SkillFiles {
            folder,
            has_links: skill.entries.iter().any(|entry| entry.kind == EntryKind::Link),
            nested_files: below
                .iter()
                .flat_map(|nested| nested.entries.iter().filter_map(|entry| from_skill(nested, entry)))
                .collect(),
            files,
            skill_md,
            repetitions,
            text_of: &text_of,
        };
        let identity = row.clone();
        catch_unwind(AssertUnwindSafe(|| self.checker.judge(row, skill_files))).unwrap_or_else(|_| {
            let unread = |entry| {
                unread_file(&identity.skill_id, entry, FileKind::SKILL_MD, FileStatus::Unreadable, FAULT)
            };
            let files = skill.entries.iter().map(unread).collect();
            let nothing_read = SkillFiles {
                folder,
                files,
                skill_md,
                has_links: false,
                nested_files: Vec::new(),
                repetitions: Vec::new(),
                text_of: &|_| None,
            };
            self.checker.judge(identity.clone(), nothing_read)
        })
    }

    /// The file, and its part in the skill's digest.
    fn check_entry(
        &self,
        id: &str,
        skill: &FoundSkill,
        index: usize,
        entry: &Entry,
    ) -> Result<(CheckedFile, Option<EntryDigest>)> {
        let is_skill_md = entry.relative == skill.skill_md;
        let kind =
            if is_skill_md { FileKind::SKILL_MD } else { FileKind::of(&entry.relative.to_string_lossy()) };
        let unread =
            |status, why: &str| Ok((unread_file(id, entry, kind, status, why), Some(EntryDigest::Unread)));
        if self.settings.excludes.covers(&skill.path, &entry.relative) {
            let file = unread_file(id, entry, kind, FileStatus::Excluded, "excluded by the operator");
            return Ok((CheckedFile { report: None, ..file }, None));
        }
        match &entry.kind {
            _ if index >= MOST_FILES && !is_skill_md => {
                unread(FileStatus::TooLarge, &format!("past the limit of {MOST_FILES} files in a skill"))
            }
            EntryKind::Special => unread(FileStatus::Unreadable, "a pipe, socket or device"),
            EntryKind::Unlisted(cause) => {
                unread(FileStatus::Unreadable, &format!("the folder cannot be listed: {cause}"))
            }
            EntryKind::File => self.check_file(id, entry, kind, &skill.dir.join(&entry.relative)),
            EntryKind::Link => match Link::inspect(&skill.dir, &entry.relative) {
                Ok(link) => Ok((
                    self.check_link(id, entry, kind, link.target)?,
                    Some(EntryDigest::of_link(&link.text)),
                )),
                Err(cause) => unread(FileStatus::Unreadable, &cause.to_string()),
            },
        }
    }

    fn check_link(&self, id: &str, entry: &Entry, kind: FileKind, target: LinkTarget) -> Result<CheckedFile> {
        let noted = |why| unread_file(id, entry, kind, FileStatus::Link, why);
        let harmless = |why| CheckedFile { report: Some(FileReport::default()), ..noted(why) };
        Ok(match target {
            LinkTarget::Outside => {
                CheckedFile { leaves_skill: true, ..noted("a link that leaves the skill, not followed") }
            }
            LinkTarget::Inside(real) if kind == FileKind::SKILL_MD => {
                self.check_file(id, entry, kind, &real)?.0
            }
            LinkTarget::Inside(_) => {
                harmless("a link within the skill; its target is scanned under its own name")
            }
            LinkTarget::Nowhere if kind == FileKind::SKILL_MD => noted("a link to nothing"),
            LinkTarget::Nowhere => harmless("a link to nothing"),
        })
    }

    fn check_file(
        &self,
        id: &str,
        entry: &Entry,
        kind: FileKind,
        path: &Path,
    ) -> Result<(CheckedFile, Option<EntryDigest>)> {
        let check = |contents: Contents| {
            let digest = contents.digest();
            let guarded = |check: &dyn Fn() -> FileReport| {
                catch_unwind(AssertUnwindSafe(check)).unwrap_or_else(|_| FileReport::unread(FAULT))
            };
            let report = match (&contents, self.store.zip(digest)) {
                (Contents::Oversized { head, .. }, _) => {
                    guarded(&|| self.checker.check_oversized(kind, head))
                }
                (Contents::Whole(bytes), None) => guarded(&|| self.checker.check_file(kind, bytes)),
                (Contents::Whole(bytes), Some(((cache, content), digest))) => {
                    if kind == FileKind::SKILL_MD {
                        content.keep(digest, bytes)?;
                    }
                    cache.get_or_check(digest, kind, || guarded(&|| self.checker.check_file(kind, bytes)))?
                }
            };
            let status = match contents {
                _ if report.is_binary => FileStatus::Binary,
                Contents::Oversized { .. } => FileStatus::TooLarge,
                Contents::Whole(_) => FileStatus::Scanned,
            };
            let row = FileRow {
                bytes: Some(contents.size() as i64),
                digest: digest.map(|digest| digest.to_string()),
                reason: report.unread.clone(),
                ..file_row(id, entry, status)
            };
            let part = digest.map_or(EntryDigest::Unread, EntryDigest::File);
            Ok((CheckedFile { row, kind, report: Some(report), leaves_skill: false }, Some(part)))
        };
        BUFFER.with_borrow_mut(|buffer| read_file(path, self.settings.mmap, buffer, check)).unwrap_or_else(
            |cause| {
                Ok((
                    unread_file(id, entry, kind, FileStatus::Unreadable, &cause.to_string()),
                    Some(EntryDigest::Unread),
                ))
            },
        )
    }
}

fn file_row(id: &str, entry: &Entry, status: FileStatus) -> FileRow {
    FileRow {
        skill_id: id.into(),
        file: portable_path(&entry.relative),
        bytes: None,
        digest: None,
        status,
        reason: None,
    }
}

fn unread_file(id: &str, entry: &Entry, kind: FileKind, status: FileStatus, why: &str) -> CheckedFile {
    let row = FileRow { reason: Some(why.into()), ..file_row(id, entry, status) };
    CheckedFile { row, kind, report: Some(FileReport::unread(why)), leaves_skill: false }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Verdict;

    #[test]
    fn a_file_that_vanishes_after_the_walk_makes_its_skill_incomplete() {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join("SKILL.md"), "Sort.").unwrap();
        std::fs::write(dir.path().join("gone.sh"), "ls").unwrap();
        let found = crate::skill::discover(dir.path()).unwrap();
        std::fs::remove_file(dir.path().join("gone.sh")).unwrap();

        let checker = Checker::new(Default::default(), None).unwrap();
        let reader = Reader {
            checker: &checker,
            settings: &ScanSettings::default(),
            store: None,
            find_repetitions: None,
        };
        let report = reader.check_family(&Source::local(dir.path()), &found).unwrap().remove(0);
        assert_eq!(
            (report.skill.verdict, report.files[1].status),
            (Some(Verdict::Incomplete), FileStatus::Unreadable)
        );
    }
}
