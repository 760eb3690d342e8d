//! Reads and checks one file or link of a skill.

use std::borrow::Cow;
use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::family::Reader;
use crate::checks::{CheckedFile, FileKind, FileReport};
use crate::model::{FileRow, FileStatus, Result};
use crate::package::{Use, names_file};
use crate::skill::pointer::Pointer;
use crate::skill::{
    Contents, Entry, EntryDigest, EntryKind, FoundSkill, LARGEST_FILE, Link, LinkTarget, portable_path,
    read_file,
};

/// A skill's further files are listed and not read.
const MOST_FILES: usize = 50_000;
/// Fewer are not worth handing to another thread.
const FILES_FOR_A_JOB: usize = 8;
/// How far a manifest's hooks, their scripts and those scripts' own are followed.
const MOST_ROUNDS: usize = 6;
const MOST_USES: usize = 5000;
pub(super) const FAULT: &str = "catalog failed on this input; please report it";

thread_local! {
    static BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

impl Reader<'_> {
    /// Each file, and its part in the digest. A file that another has the agent use is checked again as that.
    pub(super) fn check_entries(
        &self,
        id: &str,
        skill: &FoundSkill,
        use_of: &(dyn Fn(&Path) -> Option<Use> + Sync),
    ) -> Result<(Vec<CheckedFile>, Vec<Option<EntryDigest>>)> {
        let links = inner_links(skill);
        let check = |(index, entry): (usize, &Entry)| {
            self.check_entry(id, skill, index, entry, names_of(entry, &links).find_map(|name| use_of(&name)))
        };
        let (mut files, digests): (Vec<CheckedFile>, Vec<_>) = if skill.entries.len() < 2 * FILES_FOR_A_JOB {
            skill.entries.iter().enumerate().map(check).collect::<Result<_>>()?
        } else {
            skill
                .entries
                .par_iter()
                .enumerate()
                .with_min_len(FILES_FOR_A_JOB)
                .map(check)
                .collect::<Result<_>>()?
        };
        let uses_of = |file: &CheckedFile| {
            file.report.iter().flat_map(|report| report.uses().to_vec()).collect::<Vec<_>>()
        };
        let mut uses: Vec<_> = files.iter().flat_map(uses_of).collect();
        let mut settled = foldhash::HashSet::default();
        for round in 0.. {
            if uses.is_empty() {
                break;
            }
            if round == MOST_ROUNDS || uses.len() > MOST_USES {
                let first = files.iter_mut().find_map(|file| file.report.as_mut());
                first.into_iter().for_each(|report| {
                    report.unread = Some("its hooks start more scripts than are followed".into())
                });
                break;
            }
            let mut next = Vec::new();
            for (index, entry) in skill.entries.iter().enumerate() {
                let is_named = |(path, used_as): &&(String, Use)| {
                    names_of(entry, &links).any(|name| match used_as {
                        Use::HookScript => names_file(path, &name),
                        Use::Prompt => name.starts_with(path),
                        Use::Config | Use::Servers => *name == *Path::new(path),
                    })
                };
                let is_news = |(_, used_as): &&(String, Use)| {
                    files[index].kind.used_as(*used_as).is_some_and(|kind| kind != files[index].kind)
                };
                if let Some((_, used_as)) =
                    uses.iter().filter(is_news).find(is_named).filter(|_| settled.insert(index))
                {
                    files[index] = self.check_entry(id, skill, index, entry, Some(*used_as))?.0;
                    next.extend(uses_of(&files[index]));
                }
            }
            uses = next;
        }
        Ok((files, digests))
    }

    fn check_entry(
        &self,
        id: &str,
        skill: &FoundSkill,
        index: usize,
        entry: &Entry,
        used_as: Option<Use>,
    ) -> Result<(CheckedFile, Option<EntryDigest>)> {
        let is_skill_md = entry.relative == skill.skill_md;
        let kind =
            if is_skill_md { FileKind::SKILL_MD } else { FileKind::of(&entry.relative.to_string_lossy()) };
        let kind = used_as.and_then(|used_as| kind.used_as(used_as)).unwrap_or(kind);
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
            EntryKind::File | EntryKind::Submodule(_) => {
                self.check_file(id, entry, kind, &skill.dir.join(&entry.relative))
            }
            EntryKind::Followed => match skill.dir.join(&entry.relative).canonicalize() {
                Ok(real) => self.check_file(id, entry, kind, &real),
                Err(cause) => unread(FileStatus::Unreadable, &cause.to_string()),
            },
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
            let mut report = match (&contents, self.store.zip(digest)) {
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
            note_what_is_elsewhere(entry, &contents, &mut report);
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
        if let EntryKind::Submodule(pointer) = &entry.kind {
            return check(Contents::Whole(pointer.as_bytes()));
        }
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

/// Each link that stays in the folder, and what it leads to from there.
fn inner_links(skill: &FoundSkill) -> Vec<(&Path, PathBuf)> {
    let links = skill.entries.iter().filter(|entry| entry.kind == EntryKind::Link).take(MOST_USES);
    let target = |link: &Path| Link::inspect(&skill.dir, link).ok()?.target.inside();
    links
        .filter_map(|link| {
            Some((&*link.relative, target(&link.relative)?.strip_prefix(&skill.dir).ok()?.into()))
        })
        .collect()
}

/// Every path by which an agent reaches a file.
fn names_of<'a>(entry: &'a Entry, links: &'a [(&Path, PathBuf)]) -> impl Iterator<Item = Cow<'a, Path>> {
    let through = |(link, target): &(&Path, PathBuf)| {
        Some(link.iter().chain(entry.relative.strip_prefix(target).ok()?).collect::<PathBuf>().into())
    };
    [Cow::from(&entry.relative)].into_iter().chain(links.iter().filter_map(through))
}

/// These depend on the file's name or on bytes that no check is given, so they are not in a cached report.
fn note_what_is_elsewhere(entry: &Entry, contents: &Contents, report: &mut FileReport) {
    match contents {
        Contents::Whole(bytes) => {
            let Some(pointer) = Pointer::of(bytes) else { return };
            match (pointer, pointer.why_unread(&entry.relative.to_string_lossy())) {
                (_, None) => report.is_binary = true,
                (Pointer::Lfs, why) => report.unread = why,
                (Pointer::Submodule { .. }, Some(why)) => *report = FileReport::unread(&why),
            }
        }
        Contents::Oversized { may_hold_archive: true, .. } if report.unread.is_none() => {
            let limit = LARGEST_FILE >> 20;
            report.unread = Some(format!("larger than the limit of {limit} MiB, and may hold an archive"));
        }
        Contents::Oversized { .. } => {}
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

pub(super) fn unread_file(
    id: &str,
    entry: &Entry,
    kind: FileKind,
    status: FileStatus,
    why: &str,
) -> CheckedFile {
    let row = FileRow { reason: Some(why.into()), ..file_row(id, entry, status) };
    CheckedFile { row, kind, report: Some(FileReport::unread(why)), leaves_skill: false }
}
