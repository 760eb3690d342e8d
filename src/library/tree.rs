//! Everything in a folder, with nothing left out and no link followed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::model::{AtPath, Digest, Result};
use crate::skill::portable_path;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Kind {
    Folder,
    File,
    Link(PathBuf),
}

pub struct Node {
    pub relative: PathBuf,
    pub kind: Kind,
    pub mode: u32,
    pub bytes: u64,
}

/// Each folder comes before what it holds. Pipes and devices hold no bytes, and are passed over.
pub fn walk(dir: &Path) -> Result<Vec<Node>> {
    let (mut nodes, mut folders) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(folder) = folders.pop() {
        let listed = dir.join(&folder);
        for item in fs::read_dir(&listed).at(&listed)? {
            let item = item.at(&listed)?;
            let (path, relative) = (item.path(), folder.join(item.file_name()));
            let metadata = item.metadata().at(&path)?;
            let kind = match metadata.file_type() {
                kind if kind.is_dir() => Kind::Folder,
                kind if kind.is_file() => Kind::File,
                kind if kind.is_symlink() => Kind::Link(fs::read_link(&path).at(&path)?),
                _ => continue,
            };
            if kind == Kind::Folder {
                folders.push(relative.clone());
            }
            nodes.push(Node {
                relative,
                kind,
                mode: metadata.permissions().mode() & 0o777,
                bytes: metadata.len(),
            });
        }
    }
    nodes.sort_by(|a, b| a.relative.cmp(&b.relative));
    Ok(nodes)
}

/// A digest of each file's bytes, and the target of each link, by path.
pub type Manifest = BTreeMap<String, String>;

pub fn manifest(dir: &Path) -> Result<Manifest> {
    let mut manifest = Manifest::new();
    for Node { relative, kind, .. } in walk(dir)? {
        let content = match kind {
            Kind::Folder => continue,
            Kind::Link(target) => format!("link:{}", portable_path(&target)),
            Kind::File => file_digest(&dir.join(&relative))?.to_string(),
        };
        manifest.insert(portable_path(&relative), content);
    }
    Ok(manifest)
}

pub fn file_digest(path: &Path) -> Result<Digest> {
    crate::disk::file_digest(path).at(path)
}

#[derive(Debug, Clone, Default, serde::Serialize)]
pub struct FileChanges {
    pub added: Vec<String>,
    pub removed: Vec<String>,
    pub modified: Vec<String>,
}

impl FileChanges {
    pub fn between(before: &Manifest, after: &Manifest) -> Self {
        let only_in = |one: &Manifest, other: &Manifest| {
            one.keys().filter(|file| !other.contains_key(*file)).cloned().collect()
        };
        let differs = |file: &&String| after.get(*file).is_some_and(|content| *content != before[*file]);
        let modified = before.keys().filter(differs).cloned().collect();
        Self { added: only_in(after, before), removed: only_in(before, after), modified }
    }

    /// Takes `paths` out of the added files.
    pub fn without_added(mut self, paths: &[&Path]) -> Self {
        let paths: BTreeSet<String> = paths.iter().map(|path| portable_path(path)).collect();
        self.added.retain(|file| !paths.contains(file));
        self
    }

    pub fn is_empty(&self) -> bool {
        self.marked().next().is_none()
    }

    /// Each file with `+`, `-` or `~`.
    pub fn marked(&self) -> impl Iterator<Item = (char, &String)> {
        [('~', &self.modified), ('+', &self.added), ('-', &self.removed)]
            .into_iter()
            .flat_map(|(mark, files)| files.iter().map(move |file| (mark, file)))
    }
}

/// Makes a staged folder survive a power cut before anything points at it.
pub fn sync(dir: &Path) -> Result<()> {
    for node in walk(dir)?.iter().filter(|node| !matches!(node.kind, Kind::Link(_))) {
        let path = dir.join(&node.relative);
        File::open(&path).and_then(|file| file.sync_all()).at(&path)?;
    }
    crate::disk::sync_dir(dir)
}
