//! A git repository. Only its skills' folders are written out, and only those that changed.

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::address::{Address, GitAddress, Shorthand};
use super::declared::{SourceConfig, Surroundings};
use super::entry::{Entry, Listing, WRITTEN};
use super::history::{MOST_PACK_FILES, keep_histories_of, mirrored_history};
use super::kind::{Kind, Located, Location};
use super::mirror::{Mirror, locked};
use super::swap::discard;
use super::tree::{TreeWriter, write_error};
use crate::checks::{FileKind, license_of_text};
use crate::model::{AtPath, Error, ErrorKind, GIT_KIND, Observer, Origin, Pedigree, Pedigrees, Result};
use crate::net::git::{Commit, Object, ObjectKind, Reader};
use crate::origin::{History, owner_of_url};
use crate::skill::{is_skill_md, may_be_skill, pointer, portable_path};

const OBJECTS: &str = "objects.git";
const LONGEST_LICENSE: u64 = 64 << 10;
const LONGEST_LINK: u64 = 4096;

pub(super) const KIND: Kind = Kind { name: GIT_KIND, keys: &["path", "url", "ref", "subfolder"], locate };

fn locate(source: &SourceConfig, surroundings: &Surroundings) -> Located {
    let on_disk = |path: &Path| -> Result<GitAddress> {
        let path = std::path::absolute((surroundings.resolve)(path)).map_err(Error::usage)?;
        Ok(GitAddress::whole(path.to_string_lossy().into_owned()))
    };
    let address = match (&source.path, &source.url) {
        (Some(path), _) => on_disk(path)?,
        (_, Some(url)) if url.starts_with(['/', '.', '~']) => on_disk(Path::new(url))?,
        (_, Some(url)) => GitAddress::parse(url, Shorthand::Allowed, surroundings.github_url)?
            .ok_or_else(|| Error::usage("`url` is neither a git URL nor `owner/repo`"))?,
        (None, None) => return Err(Error::usage("`url` is missing")),
    };
    let [reference, subfolder] =
        [&source.reference, &source.subfolder].map(|key| key.as_deref().unwrap_or_default());
    Ok(Arc::new(address.narrowed(reference, subfolder)?))
}

impl Location for GitAddress {
    fn sync(&self, mirror: &Mirror) -> Result<Listing> {
        sync(mirror, self)
    }

    fn origin(&self) -> Option<String> {
        GitAddress::origin(self)
    }

    fn private_path(&self) -> Option<String> {
        self.origin().is_none().then(|| self.url.trim_start_matches("file://").into())
    }

    fn own_folder(&self) -> Option<String> {
        Some(self.folder_name())
    }

    fn holds(&self, address: &Address) -> bool {
        matches!(address, Address::Git(address) if self.covers(address))
    }
}

fn sync(mirror: &Mirror, address: &GitAddress) -> Result<Listing> {
    let address = &address.settled(mirror.settings)?;
    // Git works in the staging folder: what a kill leaves of it, lock files and all, is cleared.
    let (kept, staged) = (mirror.dir.join(OBJECTS), mirror.store.stage()?);
    let working = staged.path().join(OBJECTS);
    match fs::read_dir(kept.join("objects/pack")).map(Iterator::count) {
        Ok(..MOST_PACK_FILES) => fs::rename(&kept, &working).at(&kept)?,
        _ if kept.exists() => discard(mirror.store, &kept)?,
        _ => {}
    }
    let has_old_objects = working.exists();
    let mut outcome = mirror_commit(mirror, address, &working);
    // Git does not say when it is the objects of earlier nights that are damaged.
    if has_old_objects && !matches!(outcome, Ok((_, true))) {
        discard(mirror.store, &working)?;
        mirror.forget_failures();
        outcome = mirror_commit(mirror, address, &working);
    }
    let (listing, _) = outcome?;
    fs::rename(&working, &kept).at(&kept)?;
    Ok(listing)
}

/// Also gives whether every object could be read.
fn mirror_commit(mirror: &Mirror, address: &GitAddress, objects: &Path) -> Result<(Listing, bool)> {
    let remote = mirror.settings.remote(&address.url);
    let commit = remote.fetch(
        objects,
        address.reference.as_deref(),
        address.subfolder.as_deref(),
        FileKind::is_license,
    )?;
    let checkout = Checkout::of(commit, address.subfolder.as_deref(), mirror.settings.largest_repository)?;
    let history = mirrored_history(mirror, &remote, checkout.id());
    keep_histories_of(mirror, [remote.url].into_iter())?;
    let common = checkout.common_pedigree(remote.url)?;
    let entries: Vec<Entry<SkillFolder>> = checkout
        .skills(mirror.observer)
        .into_iter()
        .map(|skill| {
            let is_repository = address.subfolder.is_none() && skill.path.as_os_str().is_empty();
            let pedigrees = pedigrees(skill.objects, &checkout.base.join(skill.path), &common, &history);
            let origin = Origin {
                url: address.origin(),
                revision: Some(checkout.id().into()),
                pedigrees,
                is_repository,
                ..Origin::default()
            };
            // A copy that lacks the pointers to its submodules has the bare id, and is written again.
            let has_submodule = skill.objects.iter().any(|object| object.kind == ObjectKind::Submodule);
            let key = [skill.id, if has_submodule { "+" } else { "" }].concat();
            Entry { path: portable_path(skill.path), key: Some(key), origin, detail: skill }
        })
        .collect();
    let is_whole = AtomicBool::new(true);
    mirror.replace_all(&entries, |entry, dir| {
        let inside = checkout.base.join(entry.detail.path);
        let written = checkout.write(&[entry.detail], &inside, dir);
        if written.as_ref().is_err_and(|error| error.kind() == ErrorKind::Unfinished) {
            is_whole.store(false, Ordering::Relaxed);
        }
        written.map(|()| WRITTEN)
    })?;
    Ok((Listing { entries: entries.len(), revision: Some(checkout.id().into()) }, is_whole.into_inner()))
}

/// Of each skill among `objects`, by its path from `folder`.
fn pedigrees(objects: &[Object], folder: &Path, common: &Pedigree, history: &History) -> Pedigrees {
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

/// A skill that is inside no other.
#[derive(Clone, Copy)]
struct SkillFolder<'a> {
    /// From the subfolder.
    path: &'a Path,
    id: &'a str,
    objects: &'a [Object],
}

/// What one commit holds under a subfolder.
pub(super) struct Checkout<'a> {
    commit: Commit,
    base: &'a Path,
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

    /// What holds for all of its skills, if it came from `url`.
    fn common_pedigree(&self, url: &str) -> Result<Pedigree> {
        let texts = self.commit.files_at_root(FileKind::is_license, LONGEST_LICENSE)?;
        let license = texts.iter().find_map(|text| license_of_text(text));
        Ok(Pedigree { owner: owner_of_url(url), license, ..Pedigree::default() })
    }

    /// Of the skills that [`Self::write_skills`] writes.
    pub(super) fn pedigrees(&self, url: &str, history: &History) -> Result<Pedigrees> {
        Ok(pedigrees(&self.objects, self.base, &self.common_pedigree(url)?, history))
    }

    fn skills(&self, observer: &dyn Observer) -> Vec<SkillFolder<'_>> {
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

    /// Writes every skill into the empty folder `dir`, each at its path from the subfolder.
    pub(super) fn write_skills(&self, dir: &Path, observer: &dyn Observer) -> Result<()> {
        self.write(&self.skills(observer), self.base, dir)
    }

    fn write(&self, skills: &[SkillFolder], inside: &Path, dir: &Path) -> Result<()> {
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
