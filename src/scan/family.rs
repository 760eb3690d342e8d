//! Reads and judges one outermost skill and those nested in it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use rayon::prelude::*;

use super::cache::ResultCache;
use super::entry::{FAULT, unread_file};
use super::{ScanSettings, Source};
use crate::baseline::{Originals, Recorded};
use crate::checks::{CheckedFile, Checker, FileKind, Repetition, SkillFiles, Supply, inherit_from_nested};
use crate::model::{Digest, FileStatus, FindingRow, Result, SkillReport, SkillRow};
use crate::origin::Checkouts;
use crate::package::{is_plugin, use_in_plugin};
use crate::skill::{
    Contents, DigestBuilder, Entry, EntryKind, FoundSkill, Link, Mmap, portable_path, read_file,
};
use crate::store::Content;
use crate::text::{decode, redact_name};

/// Given a skill's Markdown files by name, SKILL.md first.
pub type FindRepetitions<'a> = &'a (dyn Fn(&[(String, String)]) -> Vec<Repetition> + Sync);

pub(super) struct Reader<'a> {
    pub checker: &'a Checker,
    pub settings: &'a ScanSettings,
    /// Where results and SKILL.md texts are kept, when there is a store.
    pub store: Option<(&'a ResultCache, &'a Content)>,
    pub find_repetitions: Option<FindRepetitions<'a>>,
    /// `None` for a skill that was installed, and so is no part of the repository around it.
    pub checkouts: Option<&'a Checkouts>,
    pub accepted: Accepted<'a>,
}

/// What the baseline holds for each skill, by its source's name and its real folder.
pub(super) type Accepted<'a> = foldhash::HashMap<(&'a str, &'a Path), Vec<&'a Recorded>>;

pub(super) fn skill_id(source: &str, path: &str) -> String {
    if path == "." { source.into() } else { [source, "/", &redact_name(path)].concat() }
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
        let is_plugin = is_plugin(skill.entries.iter().map(|entry| entry.relative.as_path()));
        let (files, digests) =
            self.check_entries(&id, skill, &|file| is_plugin.then(|| use_in_plugin(file))?)?;
        let mut digest = DigestBuilder::default();
        for (entry, entry_digest) in skill.entries.iter().zip(digests) {
            // What is under `.git` differs from one clone to the next, and is never installed.
            let entry_digest = entry_digest.filter(|_| !skill.is_in_git_folder(entry));
            entry_digest.into_iter().for_each(|entry_digest| digest.add(&entry.relative, entry_digest));
        }
        for (branch, reports) in branches.iter().zip(&nested) {
            let child = &reports[0].skill;
            if let Some(child_digest) = Digest::parse(&child.digest).filter(|_| !child.is_excluded()) {
                digest.add_nested(skill, &branch[0], child_digest);
            }
        }
        let skill_md = skill.entries.iter().position(|entry| entry.relative == skill.skill_md).unwrap_or(0);
        let checkouts = self.checkouts.filter(|_| source.is_read_in_place());
        let pedigree =
            source.pedigree(&skill.path, checkouts.map(|known| known.pedigree(&source.root, skill)));
        let row = SkillRow {
            license: pedigree.license.clone(),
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
        let mut report = self.judge(row, source, skill, below, files, skill_md);
        nested.iter().for_each(|reports| inherit_from_nested(&mut report.skill, &reports[0].skill));
        source.stamp(&mut report.skill, &skill.path, pedigree);
        Ok([report].into_iter().chain(nested.into_iter().flatten()).collect())
    }

    fn judge(
        &self,
        row: SkillRow,
        source: &Source,
        skill: &FoundSkill,
        below: &[FoundSkill],
        files: Vec<CheckedFile>,
        skill_md: usize,
    ) -> SkillReport {
        let folder = &*source.folder_of(&skill.path);
        let is_repository = &|| source.is_repository(skill);
        let text_of =
            |index: usize| read_again(skill, &skill.entries[index], |bytes| decode(bytes).into_owned());
        let bytes_of = |file: &str| {
            let entry = skill.entries.iter().find(|entry| portable_path(&entry.relative) == file)?;
            read_again(skill, entry, <[u8]>::to_vec)
        };
        let accept = |findings: &mut [FindingRow]| {
            for recorded in
                self.accepted.get(&(source.name.as_str(), skill.dir.as_path())).into_iter().flatten()
            {
                recorded.accept(findings, &Originals { folder, bytes_of: &bytes_of });
            }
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
        let trust = &self.settings.trust;
        let supply = Supply {
            signed: crate::signature::verify(skill, below, &trust.roots_for(&source.name)),
            // A nested skill is covered by its parent's signature.
            needs_signature: skill.parent.is_none() && trust.is_required_of(&source.name),
            ..self.settings.supply()
        };
        let skill_files = SkillFiles {
            supply,
            folder,
            is_repository,
            checks_scripts: self.settings.checks_scripts,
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
        catch_unwind(AssertUnwindSafe(|| self.checker.judge(row, skill_files, &accept))).unwrap_or_else(
            |_| {
                let unread = |entry| {
                    unread_file(&identity.skill_id, entry, FileKind::SKILL_MD, FileStatus::Unreadable, FAULT)
                };
                let files = skill.entries.iter().map(unread).collect();
                let nothing_read = SkillFiles {
                    folder,
                    is_repository,
                    checks_scripts: false,
                    files,
                    skill_md,
                    has_links: false,
                    nested_files: Vec::new(),
                    repetitions: Vec::new(),
                    text_of: &|_| None,
                    supply: self.settings.supply(),
                };
                self.checker.judge(identity.clone(), nothing_read, &|_| {})
            },
        )
    }
}

/// For the few checks that need a file a second time.
pub(super) fn read_again<T>(skill: &FoundSkill, entry: &Entry, take: impl Fn(&[u8]) -> T) -> Option<T> {
    let path = match entry.kind {
        EntryKind::Link => Link::inspect(&skill.dir, &entry.relative).ok()?.target.inside()?,
        EntryKind::Followed => skill.dir.join(&entry.relative).canonicalize().ok()?,
        _ => skill.dir.join(&entry.relative),
    };
    let whole = |contents: Contents| match contents {
        Contents::Whole(bytes) => Some(take(bytes)),
        Contents::Oversized { .. } => None,
    };
    read_file(&path, Mmap::Never, &mut Vec::new(), whole).ok()?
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
            checkouts: None,
            accepted: Accepted::default(),
        };
        let report = reader.check_family(&Source::local(dir.path()), &found).unwrap().remove(0);
        assert_eq!(
            (report.skill.verdict, report.files[1].status),
            (Some(Verdict::Incomplete), FileStatus::Unreadable)
        );
    }
}
