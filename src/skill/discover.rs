//! The parallel walk that finds every skill under a root, and the files of each.

use std::ffi::OsString;
use std::fmt::Write;
use std::fs::{self, FileType};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::git_folder::is_git_folder;
use super::submodule::{Submodules, may_be_skill};
use crate::model::{AtPath, Result};

const DEEPEST_FOLDER: usize = 100;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum EntryKind {
    File,
    Link,
    /// A file of a package that is read even if it is a link. No walk gives one.
    Followed,
    /// A pipe, socket or device.
    Special,
    /// A folder that could not be listed, and why.
    Unlisted(Box<str>),
    /// A submodule that is not checked out, and the pointer that stands for it.
    Submodule(Box<str>),
}

#[derive(Debug, Clone)]
pub struct Entry {
    /// From the skill's folder.
    pub relative: PathBuf,
    pub kind: EntryKind,
}

#[derive(Debug, Clone)]
pub struct FoundSkill {
    /// The real folder.
    pub dir: PathBuf,
    /// From the root, with `/`. The root itself is `.`.
    pub path: String,
    /// The name of its SKILL.md, in whatever letter case.
    pub skill_md: OsString,
    /// The `path` of the skill that holds this one.
    pub parent: Option<String>,
    /// Its own files, not those of nested skills, in a fixed order.
    pub entries: Vec<Entry>,
    /// The `.git` folders that were skipped, from its folder.
    pub git_folders: Vec<PathBuf>,
}

impl FoundSkill {
    pub fn is_in_git_folder(&self, entry: &Entry) -> bool {
        self.git_folders.iter().any(|folder| entry.relative.starts_with(folder))
    }
}

#[derive(Debug, Clone, Default)]
pub struct Discovery {
    /// The real folder, and from it the files that are in no skill.
    pub root: PathBuf,
    pub loose: Vec<Entry>,
    /// In order of `path`, folder by folder, so each nested skill follows its parent.
    pub skills: Vec<FoundSkill>,
    /// Folders outside any skill that could not be listed, so may hide skills, and why.
    pub unlisted: Vec<(String, String)>,
    /// Links to folders outside the root that were not followed.
    pub unfollowed: Vec<String>,
    /// Submodules that are not checked out, are in no skill, and do not stand where a skill would.
    pub submodules: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Walk<'a> {
    /// A real path not to enter: the store in use.
    pub skip: Option<&'a Path>,
    /// Whether a link that is in no skill may lead to a skill outside the root.
    pub follow_links: bool,
}

/// Every skill under a local folder.
pub fn discover(root: &Path) -> Result<Vec<FoundSkill>> {
    Ok(Walk { skip: None, follow_links: true }.discover(root)?.skills)
}

/// A relative path as the tables hold it: bytes that are not UTF-8 are percent-encoded.
pub fn portable_path(path: &Path) -> String {
    let mut text = String::with_capacity(path.as_os_str().len());
    for chunk in path.as_os_str().as_encoded_bytes().utf8_chunks() {
        text.push_str(chunk.valid());
        for byte in chunk.invalid() {
            let _ = write!(text, "%{byte:02X}");
        }
    }
    if text.is_empty() { ".".into() } else { text }
}

/// A folder being walked: where it really is, and where it appears under the root.
struct Folder<'a> {
    real: PathBuf,
    from_root: PathBuf,
    depth: usize,
    /// The `from_root` of the nearest skill above.
    owner: Option<&'a Path>,
    submodules: &'a Submodules,
}

#[derive(Default)]
struct Found {
    /// Files of the nearest skill above.
    entries: Vec<Entry>,
    /// Files of no skill, from the root.
    loose: Vec<Entry>,
    skills: Vec<FoundSkill>,
    unlisted: Vec<(String, String)>,
    /// Links that are in no skill, as paths from the root.
    links: Vec<PathBuf>,
    git_folders: Vec<PathBuf>,
    /// Those that are in no skill, each as the skill that it may be.
    submodules: Vec<FoundSkill>,
}

impl Walk<'_> {
    pub fn discover(self, root: &Path) -> Result<Discovery> {
        let root_is_skill_md = is_skill_md(root) && !root.is_dir();
        let folder = if root_is_skill_md && root.exists() { root.with_file_name(".") } else { root.into() };
        let real = folder.canonicalize().at_input(root)?;
        fs::read_dir(&real).at_input(root)?;
        let submodules = &Submodules::default();
        let top = |real, from_root| Folder { real, from_root, depth: 0, owner: None, submodules };
        let found = self.walk(top(real.clone(), PathBuf::new()));
        let mut discovery = Discovery {
            root: real.clone(),
            loose: found.loose,
            skills: found.skills,
            unlisted: found.unlisted,
            ..Discovery::default()
        };
        let root_name = Path::new(real.file_name().unwrap_or_default());
        for submodule in found.submodules {
            let is_beside = discovery.skills.iter().any(|skill| skill.dir.parent() == submodule.dir.parent());
            if may_be_skill(
                Path::new(&submodule.path),
                is_beside || submodule.path == "." || root_name == "skills",
            ) {
                discovery.skills.push(submodule);
            } else {
                let as_loose = |entry| Entry { relative: submodule.path.clone().into(), ..entry };
                discovery.loose.extend(submodule.entries.into_iter().map(as_loose));
                discovery.submodules.push(submodule.path);
            }
        }
        let mut entered = vec![real.clone()];
        for link in found.links {
            let Some(target) = real.join(&link).canonicalize().ok().filter(|target| target.is_dir()) else {
                continue;
            };
            if entered.iter().any(|dir| target.starts_with(dir)) {
                continue;
            }
            let linked = if self.follow_links { linked_skills(target, &link) } else { Vec::new() };
            if linked.is_empty() {
                discovery.unfollowed.push(portable_path(&link));
            }
            for (real, from_root) in linked {
                if !entered.iter().any(|dir| real.starts_with(dir) || dir.starts_with(&real)) {
                    entered.push(real.clone());
                    discovery.skills.extend(self.walk(top(real, from_root)).skills);
                }
            }
        }
        discovery.skills.sort_by(|a, b| parts(&a.path).cmp(parts(&b.path)));
        Ok(discovery)
    }

    /// Everything under `dir`, whatever skill it belongs to.
    pub(super) fn entries_under(self, dir: &Path) -> Vec<Entry> {
        let (from_root, owner) = (PathBuf::new(), Some(Path::new("")));
        let submodules = &Submodules::default();
        let mut found = self.walk(Folder { real: dir.into(), from_root, depth: 0, owner, submodules });
        for skill in found.skills {
            let within = skill.dir.strip_prefix(dir).unwrap_or(&skill.dir);
            let from_dir = |entry: Entry| Entry { relative: within.join(entry.relative), ..entry };
            found.entries.extend(skill.entries.into_iter().map(from_dir));
        }
        found.entries
    }

    /// As [`Self::discover`], for one `folder` of the mirror at the real path `root`. No link is followed.
    pub fn discover_in(self, root: &Path, folder: &Path) -> Discovery {
        let (real, depth) = (root.iter().chain(folder).collect(), folder.iter().count());
        let submodules = &Submodules::default();
        let mut found = self.walk(Folder { real, from_root: folder.into(), depth, owner: None, submodules });
        found.skills.sort_by(|a, b| parts(&a.path).cmp(parts(&b.path)));
        Discovery {
            root: root.into(),
            loose: found.loose,
            skills: found.skills,
            unlisted: found.unlisted,
            ..Discovery::default()
        }
    }

    fn walk(self, folder: Folder) -> Found {
        let listing = match list(&folder.real, folder.depth) {
            Ok(listing) => listing,
            Err(cause) => return unlisted(&folder, cause.to_string()),
        };
        if listing.is_empty()
            && let Some(pointer) = folder.submodules.pointer_for(&folder.real)
        {
            return submodule(folder, pointer);
        }
        // Upper case sorts first, so `SKILL.md` wins over any other spelling beside it.
        let skill_md = listing.iter().find(|(name, kind)| !kind.is_dir() && is_skill_md(name));
        let owner = if skill_md.is_some() { Some(folder.from_root.as_path()) } else { folder.owner };
        let from_owner = owner.and_then(|owner| folder.from_root.strip_prefix(owner).ok());

        let mut found = Found::default();
        let mut subfolders = Vec::new();
        for (name, kind) in &listing {
            if kind.is_dir() {
                let real = folder.real.join(name);
                if name == ".git" && is_git_folder(&real) {
                    found.git_folders.extend(from_owner.map(|from_owner| from_owner.join(name)));
                } else if self.skip != Some(&real) {
                    subfolders.push(Folder {
                        real,
                        from_root: folder.from_root.join(name),
                        depth: folder.depth + 1,
                        owner,
                        submodules: folder.submodules,
                    });
                }
            } else if let Some(from_owner) = from_owner {
                found.entries.push(Entry { relative: from_owner.join(name), kind: entry_kind(*kind) });
            } else {
                found.links.extend(kind.is_symlink().then(|| folder.from_root.join(name)));
                found.loose.push(Entry { relative: folder.from_root.join(name), kind: entry_kind(*kind) });
            }
        }
        let below: Vec<Found> = subfolders.into_par_iter().map(|subfolder| self.walk(subfolder)).collect();
        if let Some((name, _)) = skill_md {
            found.skills.push(FoundSkill {
                path: portable_path(&folder.from_root),
                skill_md: name.clone(),
                parent: folder.owner.map(portable_path),
                entries: Vec::new(),
                git_folders: Vec::new(),
                dir: folder.real,
            });
        }
        for part in below {
            found.entries.extend(part.entries);
            found.loose.extend(part.loose);
            found.skills.extend(part.skills);
            found.unlisted.extend(part.unlisted);
            found.links.extend(part.links);
            found.git_folders.extend(part.git_folders);
            found.submodules.extend(part.submodules);
        }
        if skill_md.is_some() {
            found.entries.shrink_to_fit();
            found.skills[0].entries = std::mem::take(&mut found.entries);
            found.skills[0].git_folders = std::mem::take(&mut found.git_folders);
        }
        found
    }
}

fn parts(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|part| *part != ".")
}

fn list(dir: &Path, depth: usize) -> std::io::Result<Vec<(OsString, FileType)>> {
    if depth > DEEPEST_FOLDER {
        return Err(std::io::Error::other(format!(
            "nested deeper than the limit of {DEEPEST_FOLDER} folders"
        )));
    }
    let entries =
        fs::read_dir(dir)?.map(|entry| entry.and_then(|entry| Ok((entry.file_name(), entry.file_type()?))));
    let mut listing = entries.collect::<std::io::Result<Vec<_>>>()?;
    listing.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Ok(listing)
}

fn unlisted(folder: &Folder, cause: String) -> Found {
    match folder.owner.and_then(|owner| folder.from_root.strip_prefix(owner).ok()) {
        Some(relative) => {
            let entry = Entry { relative: relative.into(), kind: EntryKind::Unlisted(cause.into()) };
            Found { entries: vec![entry], ..Found::default() }
        }
        None => Found {
            loose: vec![Entry {
                relative: folder.from_root.clone(),
                kind: EntryKind::Unlisted(cause.as_str().into()),
            }],
            unlisted: vec![(portable_path(&folder.from_root), cause)],
            ..Found::default()
        },
    }
}

fn submodule(folder: Folder, pointer: String) -> Found {
    let entry =
        |relative: &Path| Entry { relative: relative.into(), kind: EntryKind::Submodule(pointer.into()) };
    if let Some(relative) = folder.owner.and_then(|owner| folder.from_root.strip_prefix(owner).ok()) {
        return Found { entries: vec![entry(relative)], ..Found::default() };
    }
    let skill = FoundSkill {
        path: portable_path(&folder.from_root),
        dir: folder.real,
        skill_md: "SKILL.md".into(),
        parent: None,
        entries: vec![entry(Path::new("SKILL.md"))],
        git_folders: Vec::new(),
    };
    Found { submodules: vec![skill], ..Found::default() }
}

fn entry_kind(kind: FileType) -> EntryKind {
    match (kind.is_file(), kind.is_symlink()) {
        (true, _) => EntryKind::File,
        (_, true) => EntryKind::Link,
        _ => EntryKind::Special,
    }
}

/// Whether the last part of `path` is SKILL.md, in any letter case.
pub fn is_skill_md(path: impl AsRef<Path>) -> bool {
    path.as_ref().file_name().is_some_and(|name| name.eq_ignore_ascii_case("skill.md"))
}

/// The skill at a link's target, or those directly inside it. Going deeper could walk a whole disk.
fn linked_skills(target: PathBuf, link: &Path) -> Vec<(PathBuf, PathBuf)> {
    let is_skill =
        |dir: &Path| list(dir, 0).is_ok_and(|names| names.iter().any(|(name, _)| is_skill_md(name)));
    if is_skill(&target) {
        return vec![(target, link.into())];
    }
    let children = list(&target, 0).unwrap_or_default().into_iter().filter(|(_, kind)| kind.is_dir());
    children.map(|(name, _)| (target.join(&name), link.join(name))).filter(|(dir, _)| is_skill(dir)).collect()
}
