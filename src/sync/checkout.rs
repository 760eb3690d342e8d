//! The skills and packages of one commit, written out from git's objects.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Mutex;

use super::history::Tip;
use super::mirror::locked;
use super::tree::{TreeWriter, write_error};
use crate::checks::{FileKind, license_of_text};
use crate::model::{Error, Observer, Pedigree, Pedigrees, Result};
use crate::net::git::{Commit, Object, ObjectKind, Reader};
use crate::origin::{History, owner_of_url};
use crate::package::{LARGEST_CONFIG, Listed, Listing, locate};
use crate::skill::{is_skill_md, may_be_skill, pointer, portable_path};

const LONGEST_LICENSE: u64 = 64 << 10;
const LONGEST_LINK: u64 = 4096;

/// Of each skill among `objects`, by its path from `folder`.
pub(super) fn pedigrees(
    objects: &[Object],
    folder: &Path,
    common: &Pedigree,
    history: &History,
) -> Pedigrees {
    let skills =
        objects.iter().filter(|object| is_skill_md(&object.path)).filter_map(|object| object.path.parent());
    let describe = |skill: &Path| {
        let Pedigree { first_seen, updated_at, .. } = history.of(skill).unwrap_or_default();
        Some((
            portable_path(skill.strip_prefix(folder).ok()?),
            Pedigree { first_seen, updated_at, ..common.clone() },
        ))
    };
    skills.filter_map(describe).collect()
}

/// A skill that is inside no other, or some files of the top folder.
#[derive(Clone, Copy)]
pub(super) struct SkillFolder<'a> {
    /// From the subfolder.
    pub path: &'a Path,
    pub id: &'a str,
    pub objects: &'a [Object],
}

/// What one commit holds under a subfolder.
pub(super) struct Checkout<'a> {
    commit: Commit,
    pub base: &'a Path,
    objects: Vec<Object>,
    idle_readers: Mutex<Vec<Reader>>,
}

impl<'a> Checkout<'a> {
    pub(super) fn of(commit: Commit, subfolder: Option<&'a Path>, limit: u64) -> Result<Self> {
        let base = subfolder.unwrap_or(Path::new(""));
        let mut objects = commit.objects(subfolder)?;
        objects.retain(|object| object.path.starts_with(base) && object.path != base);
        if objects.is_empty() && subfolder.is_some() {
            return Err(Error::usage(format!("commit {} has no folder `{}`", commit.id, base.display())));
        }
        // A block for each file, or millions of empty ones would cost nothing.
        let on_disk = objects.iter().fold(0u64, |sum, object| sum.saturating_add(object.bytes.max(4096)));
        if on_disk > limit {
            return Err(Error::usage(format!(
                "commit {} is larger than the limit of {limit} bytes",
                commit.id
            )));
        }
        Ok(Self { commit, base, objects, idle_readers: Mutex::default() })
    }

    pub(super) fn id(&self) -> &str {
        &self.commit.id
    }

    pub(super) fn tip(&self) -> Tip<'_> {
        Tip { commit: self.id(), folder: self.base }
    }

    /// What holds for all of its skills, if it came from `url`.
    pub(super) fn common_pedigree(&self, url: &str) -> Result<Pedigree> {
        let texts = self.commit.files_at_root(FileKind::is_license, LONGEST_LICENSE)?;
        let license = texts.iter().find_map(|text| license_of_text(text));
        Ok(Pedigree { owner: owner_of_url(url), license, ..Pedigree::default() })
    }

    /// Of the skills that [`Self::write_skills`] writes.
    pub(super) fn pedigrees(&self, url: &str, history: &History) -> Result<Pedigrees> {
        Ok(pedigrees(&self.objects, self.base, &self.common_pedigree(url)?, history))
    }

    pub(super) fn skills(&self, observer: &dyn Observer) -> Vec<SkillFolder<'_>> {
        let marks_a_skill = |object: &&Object| {
            matches!(object.kind, ObjectKind::File { .. } | ObjectKind::Link) && is_skill_md(&object.path)
        };
        let folders: foldhash::HashSet<&Path> =
            self.objects.iter().filter(marks_a_skill).filter_map(|object| object.path.parent()).collect();
        let mut skills = Vec::new();
        let mut rest = self.objects.as_slice();
        if folders.contains(self.base) {
            skills.push(SkillFolder {
                path: Path::new(""),
                id: self.id(),
                objects: std::mem::take(&mut rest),
            });
        }
        while let [folder, after @ ..] = rest {
            rest = after;
            if folder.kind == ObjectKind::Folder && folders.contains(folder.path.as_path()) {
                let count = after.iter().take_while(|object| object.path.starts_with(&folder.path)).count();
                let path = folder.path.strip_prefix(self.base).unwrap_or(&folder.path);
                skills.push(SkillFolder { path, id: &folder.id, objects: &after[..count] });
                rest = &after[count..];
            } else if folder.kind == ObjectKind::Submodule {
                let is_beside = folders.iter().any(|skill| skill.parent() == folder.path.parent());
                if may_be_skill(&folder.path, is_beside) {
                    let path = folder.path.strip_prefix(self.base).unwrap_or(&folder.path);
                    skills.push(SkillFolder { path, id: &folder.id, objects: std::slice::from_ref(folder) });
                }
            }
        }
        for submodule in self.objects.iter().filter(|object| object.kind == ObjectKind::Submodule).take(20) {
            observer.warn(&format!("`{}` is a submodule, which is not fetched", submodule.path.display()));
        }
        skills
    }

    /// The packages' files that are in none of `skills`, and the entries of their marketplaces.
    pub(super) fn packages(&self, skills: &[SkillFolder]) -> (Vec<SkillFolder<'_>>, Vec<Listed>) {
        let tops: foldhash::HashSet<&Path> = skills.iter().map(|skill| skill.path).collect();
        let files = self.objects.iter().filter(|object| object.kind != ObjectKind::Folder);
        let files = files.filter_map(|object| Some((object.path.strip_prefix(self.base).ok()?, object)));
        let (in_skills, loose): (BTreeMap<_, _>, BTreeMap<_, _>) =
            files.partition(|(path, _)| path.ancestors().any(|above| tops.contains(above)));
        let read = |path: &Path| {
            let object = loose.get(path).filter(|object| {
                object.kind != ObjectKind::Submodule && object.bytes <= LARGEST_CONFIG as u64
            })?;
            let (idle, mut bytes) = (locked(&self.idle_readers).pop(), Vec::new());
            let mut reader = idle.or_else(|| self.commit.reader().ok())?;
            reader.copy(object, &mut bytes).ok()?;
            locked(&self.idle_readers).push(reader);
            Some(bytes)
        };
        let skills =
            in_skills.into_keys().filter(|path| is_skill_md(path)).filter_map(Path::parent).collect();
        let located = locate(&Listing { files: loose.keys().copied().collect(), skills, read: &read }, None);
        let wanted: BTreeMap<_, _> = located
            .iter()
            .flat_map(|package| &package.files)
            .filter_map(|file| loose.get_key_value(&**file))
            .collect();
        let files = wanted.into_values().map(|object| SkillFolder {
            path: Path::new(""),
            id: &object.id,
            objects: std::slice::from_ref(*object),
        });
        (files.collect(), located.iter().flat_map(|package| package.listed.clone()).collect())
    }

    /// As [`Self::write_skills`], with the packages.
    pub(super) fn write_loaded(&self, dir: &Path, observer: &dyn Observer) -> Result<()> {
        let skills = self.skills(observer);
        self.write(&[self.packages(&skills).0, skills].concat(), self.base, dir)
    }

    pub(super) fn write_all(&self, dir: &Path) -> Result<()> {
        self.write(
            &[SkillFolder { path: Path::new(""), id: self.id(), objects: &self.objects }],
            self.base,
            dir,
        )
    }

    /// Writes every skill into the empty folder `dir`, each at its path from the subfolder.
    pub(super) fn write_skills(&self, dir: &Path, observer: &dyn Observer) -> Result<()> {
        self.write(&self.skills(observer), self.base, dir)
    }

    pub(super) fn write(&self, skills: &[SkillFolder], inside: &Path, dir: &Path) -> Result<()> {
        let idle = locked(&self.idle_readers).pop();
        let mut reader = idle.map_or_else(|| self.commit.reader(), Ok)?;
        let mut tree = TreeWriter::new(dir);
        for (skill, object) in skills.iter().flat_map(|skill| skill.objects.iter().map(move |it| (skill, it)))
        {
            let relative = object.path.strip_prefix(inside).map_err(Error::usage)?;
            let failed = |cause| write_error(relative, cause);
            match object.kind {
                ObjectKind::File { is_executable } => {
                    reader.copy(object, &mut tree.create(relative, is_executable)?).map_err(failed)?;
                }
                ObjectKind::Link if object.bytes > LONGEST_LINK => {
                    return Err(Error::usage(format!("the link `{}` is too long", relative.display())));
                }
                ObjectKind::Link => {
                    let mut target = Vec::new();
                    reader.copy(object, &mut target).map_err(failed)?;
                    tree.link(relative, target)?;
                }
                ObjectKind::Submodule => {
                    let is_skill = object.path == self.base.join(skill.path);
                    let path = if is_skill { relative.join("SKILL.md") } else { relative.into() };
                    tree.write(&path, false, pointer::for_submodule(Some(&object.id)).as_bytes())?;
                }
                ObjectKind::Folder => {}
            }
        }
        locked(&self.idle_readers).push(reader);
        tree.finish().map(drop)
    }
}
