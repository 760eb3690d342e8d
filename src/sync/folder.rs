//! A local folder. It is copied like any other source, so that a missing mount keeps its last copy.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rayon::prelude::*;
use rustix::fs::{Mode, OFlags};

use super::address::Address;
use super::declared::{SourceConfig, Surroundings};
use super::entry::{Entry, Listing, WRITTEN};
use super::kind::{Kind, Located, Location};
use super::marketplace::Tree;
use super::mirror::Mirror;
use super::tree::{TreeWriter, last_name, write_error};
use crate::model::{Error, FOLDER_KIND, Origin, Pedigree, Pedigrees, Result};
use crate::origin::Checkouts;
use crate::package::{MIRRORED_PACKAGES, packages_in};
use crate::skill::{EntryKind, FoundSkill, Walk, portable_path, with_referred_git_files};

/// File times are this coarse at worst, so a file younger than this could change again unnoticed.
const CLOCK_TICK: Duration = Duration::from_secs(2);

pub(super) const KIND: Kind = Kind { name: FOLDER_KIND, keys: &["path", "allow_private"], locate };

struct Folder(PathBuf);

fn locate(source: &SourceConfig, surroundings: &Surroundings) -> Located {
    let path = source.path.as_ref().ok_or_else(|| Error::usage("`path` is missing"))?;
    Ok(Arc::new(Folder((surroundings.resolve)(path))))
}

impl Location for Folder {
    fn sync(&self, mirror: &Mirror) -> Result<Listing> {
        sync(mirror, &self.0)
    }

    fn private_path(&self) -> Option<String> {
        self.0.is_absolute().then(|| self.0.to_string_lossy().into_owned())
    }

    fn own_folder(&self) -> Option<String> {
        last_name(&std::path::absolute(&self.0).ok()?)
    }

    fn holds(&self, address: &Address) -> bool {
        let Address::Path(path) = address else { return false };
        self.0.canonicalize().is_ok_and(|own| path.canonicalize().is_ok_and(|path| path.starts_with(own)))
    }
}

fn sync(mirror: &Mirror, path: &Path) -> Result<Listing> {
    let store = mirror.store.root().canonicalize().ok();
    let found = Walk { skip: store.as_deref(), follow_links: true }.discover(path)?;
    if let Some((folder, cause)) = found.unlisted.first() {
        return Err(Error::unfinished(format!("{folder} could not be listed: {cause}")));
    }
    let settled = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    let settled = settled.saturating_sub(CLOCK_TICK).as_secs() as i64;
    let checkouts = Checkouts::with_history(mirror.store.cache_dir());
    let skills: Vec<Entry<Cow<[FoundSkill]>>> = found
        .skills
        .par_chunk_by(|_, next| next.parent.is_some())
        .map(with_referred_git_files)
        .map(|family| Entry {
            path: family[0].path.clone(),
            key: key_of(&family, settled),
            origin: Origin { pedigrees: pedigrees(&checkouts, path, &family), ..Origin::default() },
            detail: family,
        })
        .collect();
    checkouts.warn(mirror.observer);
    let packages = packages_in(&found, &[], None);
    let contents = packages.iter().map(|package| &package.contents);
    let wanted: foldhash::HashSet<PathBuf> =
        contents.flat_map(|held| held.entries.iter().map(|entry| held.dir.join(&entry.relative))).collect();
    let loose = found
        .loose
        .iter()
        .filter(|entry| wanted.contains(&found.root.join(&entry.relative)))
        .cloned()
        .collect();
    let files = packages.first().map(|first| FoundSkill {
        dir: found.root.clone(),
        entries: loose,
        ..first.contents.clone()
    });
    let files = files.filter(|files| !files.entries.is_empty()).map(|files| {
        let detail = Cow::from(vec![files]);
        Entry {
            path: MIRRORED_PACKAGES.into(),
            key: key_of(&detail, settled),
            origin: Origin::default(),
            detail,
        }
    });
    let tree = Tree {
        skills,
        packages: files,
        listed: packages.iter().flat_map(|package| &package.listed).collect(),
    };
    let entries = tree.mirror(mirror, |entry, dir| copy(&entry.detail, dir).map(|()| WRITTEN))?;
    Ok(Listing { entries, revision: None })
}

fn pedigrees(checkouts: &Checkouts, root: &Path, family: &[FoundSkill]) -> Pedigrees {
    let within =
        |skill: &FoundSkill| portable_path(skill.dir.strip_prefix(&family[0].dir).unwrap_or(&skill.dir));
    let known = family.iter().map(|skill| (skill, checkouts.pedigree(root, skill)));
    let known = known.filter(|(_, pedigree)| *pedigree != Pedigree::default());
    known.map(|(skill, pedigree)| (within(skill), pedigree)).collect()
}

/// Each file of a skill and of those nested in it: where it is, and what it is.
fn files(family: &[FoundSkill]) -> impl Iterator<Item = (PathBuf, &EntryKind)> {
    family
        .iter()
        .flat_map(|skill| skill.entries.iter().map(|entry| (skill.dir.join(&entry.relative), &entry.kind)))
}

/// An edit can keep a file's size and modification time, but not its change time.
fn key_of(family: &[FoundSkill], settled: i64) -> Option<String> {
    let mut hasher = blake3::Hasher::new();
    for (path, kind) in files(family) {
        if let EntryKind::Submodule(pointer) = kind {
            hasher.update(path.as_os_str().as_encoded_bytes()).update(pointer.as_bytes());
            continue;
        }
        let file = path.symlink_metadata().ok().filter(|file| file.ctime() < settled)?;
        hasher.update(path.as_os_str().as_encoded_bytes()).update(&[0]);
        for fact in [file.ino() as i64, file.size() as i64, file.mtime(), file.ctime(), file.ctime_nsec()] {
            hasher.update(&fact.to_le_bytes());
        }
    }
    Some(hasher.finalize().to_hex()[..32].into())
}

fn copy(family: &[FoundSkill], dir: &Path) -> Result<()> {
    let mut tree = TreeWriter::new(dir);
    for (path, kind) in files(family) {
        let relative = path.strip_prefix(&family[0].dir).map_err(Error::usage)?;
        // Nothing is written under `.git`, so what the skill uses there is scanned beside it.
        let renamed = relative.iter().map(|part| if part == ".git" { ".git-files".as_ref() } else { part });
        let relative = &renamed.collect::<PathBuf>();
        let unreadable = |cause: io::Error| Error::usage(format!("`{}`: {cause}", relative.display()));
        match kind {
            EntryKind::File | EntryKind::Followed => {
                let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOFOLLOW | OFlags::CLOEXEC;
                let opened = rustix::fs::open(&path, flags, Mode::empty()).map_err(io::Error::from);
                let mut from = File::from(opened.map_err(unreadable)?);
                let is_executable = from.metadata().map_err(unreadable)?.mode() & 0o100 != 0;
                let mut to = tree.create(relative, is_executable)?;
                io::copy(&mut from, &mut to).map_err(|cause| write_error(relative, cause))?;
            }
            EntryKind::Link => {
                tree.link(relative, fs::read_link(&path).map_err(unreadable)?.into_os_string().into_vec())?;
            }
            // A pipe stands in for any special file, so that the scan records it.
            #[cfg(target_os = "linux")]
            EntryKind::Special => rustix::fs::mkfifoat(rustix::fs::CWD, tree.place(relative)?, Mode::RUSR)
                .map_err(|cause| write_error(relative, cause.into()))?,
            #[cfg(not(target_os = "linux"))]
            EntryKind::Special => return Err(unreadable(io::Error::other("not a regular file"))),
            EntryKind::Submodule(pointer) => tree.write(relative, false, pointer.as_bytes())?,
            EntryKind::Unlisted(cause) => return Err(unreadable(io::Error::other(cause.to_string()))),
        }
    }
    tree.finish().map(drop)
}
