//! Files that browsing or running a skill leaves in its folder. They are nobody's edit.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::lock_file::Locked;
use super::tree::{self, Kind, Node};
use crate::disk::{Copier, Scratch, read_limited};
use crate::model::{AtPath, Result};
use crate::skill::{folder_digest, portable_path};

const BROWSER_FILES: [&str; 4] = [".DS_Store", "Thumbs.db", "desktop.ini", ".directory"];
const BYTECODE_FOLDER: &str = "__pycache__";
const TOOL_FOLDERS: [&str; 6] =
    [".pytest_cache", ".mypy_cache", ".ruff_cache", ".ipynb_checkpoints", "node_modules", ".venv"];
const LARGEST_BYTECODE: u64 = 64 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Leftover {
    /// A file browser's notes, which nothing runs.
    Clutter,
    /// Python runs it in place of the source, and makes it again if it is gone.
    Bytecode,
    /// What a tool cached or installed there.
    Generated,
}

impl Leftover {
    fn of(node: &Node) -> Option<Self> {
        let (name, folder) = (node.relative.file_name()?.to_string_lossy(), node.relative.parent()?);
        let is_plain = node.kind == Kind::File;
        let is_clutter = BROWSER_FILES.contains(&&*name) || name.starts_with("._");
        if is_plain && is_clutter && node.mode & 0o111 == 0 {
            Some(Self::Clutter)
        } else if folder.iter().any(|part| TOOL_FOLDERS.iter().any(|tool| part == *tool)) {
            Some(Self::Generated)
        } else {
            (is_plain && folder.ends_with(BYTECODE_FOLDER) && name.ends_with(".pyc"))
                .then_some(Self::Bytecode)
        }
    }
}

/// The leftovers of one skill. A file that was installed with it is none.
pub(super) struct Leftovers {
    dir: PathBuf,
    own: Vec<Node>,
    found: Vec<(PathBuf, Leftover)>,
}

/// A skill as it is without its leftovers.
pub(super) struct Tidy {
    pub dir: PathBuf,
    _copy: Option<Scratch>,
}

impl Leftovers {
    pub fn of(dir: &Path, locked: Option<&Locked>) -> Result<Self> {
        let was_installed = |node: &Node| {
            let files = locked.and_then(|locked| locked.fields["files"].as_array());
            files.is_some_and(|files| files.contains(&portable_path(&node.relative).into()))
        };
        let (mut own, mut found) = (Vec::new(), Vec::new());
        for node in tree::walk(dir)?.into_iter().filter(|node| node.kind != Kind::Folder) {
            match Leftover::of(&node).filter(|_| !was_installed(&node)) {
                Some(kind) => found.push((node.relative, kind)),
                None => own.push(node),
            }
        }
        Ok(Self { dir: dir.into(), own, found })
    }

    /// The paths of those that `wanted` accepts, in order.
    pub fn paths(&self, wanted: impl Fn(Leftover) -> bool) -> Vec<&Path> {
        self.found.iter().filter(|(_, kind)| wanted(*kind)).map(|(path, _)| path.as_path()).collect()
    }

    /// Whether all that could run is bytecode whose header names its source as that is now. Python
    /// writes such files, but so could anyone.
    pub fn look_like_pythons_own(&self) -> bool {
        self.found.iter().all(|(path, kind)| match kind {
            Leftover::Clutter => true,
            Leftover::Bytecode => names_its_source(&self.dir.join(path)) == Some(true),
            Leftover::Generated => false,
        })
    }

    pub fn remove_bytecode(&self) -> Result<()> {
        for path in self.paths(|kind| kind == Leftover::Bytecode).into_iter().map(|path| self.dir.join(path))
        {
            fs::remove_file(&path).at(&path)?;
            // This fails until the last file has gone.
            let _ = path.parent().map(fs::remove_dir);
        }
        Ok(())
    }

    pub fn tidy(&self) -> Result<Tidy> {
        if self.found.is_empty() {
            return Ok(Tidy { dir: self.dir.clone(), _copy: None });
        }
        let (copy, mut copier) = (Scratch::new("catalog-tidy-")?, Copier::default());
        let dir = copy.path().join(self.dir.file_name().unwrap_or_default());
        for Node { relative, kind, .. } in &self.own {
            let (from, to) = (self.dir.join(relative), dir.join(relative));
            if *kind == Kind::File { copier.file(&from, &to) } else { copier.link(&from, &to) }.at(&from)?;
        }
        Ok(Tidy { dir, _copy: Some(copy) })
    }

    /// The skill's digest without them, if there are any.
    pub fn tidy_digest(&self) -> Result<Option<String>> {
        if self.found.is_empty() { Ok(None) } else { Ok(folder_digest(&self.tidy()?.dir).ok()) }
    }
}

/// After four bytes of version, the header has flags, the source's time and the source's size (PEP 552).
fn names_its_source(bytecode: &Path) -> Option<bool> {
    let module = bytecode.file_name()?.to_str()?.split('.').next()?;
    let source = fs::metadata(bytecode.parent()?.with_file_name(format!("{module}.py"))).ok()?;
    let expected = [0, source.mtime() as u32, source.len() as u32].map(u32::to_le_bytes).concat();
    Some(read_limited(bytecode, LARGEST_BYTECODE).ok()?.get(4..16)? == expected)
}
