//! What a kind of package must supply, and what it is given.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::model::PackageKind;

/// What an agent does with a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Use {
    /// A manifest, hooks or settings.
    Config,
    /// Servers by name, perhaps with nothing around them.
    Servers,
    /// A command or a subagent: Markdown whose marked commands run when it loads.
    Prompt,
    /// A hook starts it.
    HookScript,
}

pub(super) struct Kind {
    pub label: PackageKind,
    /// The ends of the paths that mark one. What comes before is the folder that it belongs to.
    pub markers: &'static [&'static str],
    /// Of the file that marks it.
    pub used_as: Option<Use>,
    /// Fills in what the kind knows. False if it is no such package after all.
    pub claim: fn(&mut Located, &Listing) -> bool,
}

/// A tree of files, on disk or in a commit. All paths are from its top.
pub struct Listing<'a> {
    /// Those that are in no skill below the top.
    pub files: BTreeSet<&'a Path>,
    pub skills: BTreeSet<&'a Path>,
    pub read: &'a dyn Fn(&Path) -> Option<Vec<u8>>,
}

impl Listing<'_> {
    /// Whether there is a file or a skill at or under `path`.
    pub(super) fn has(&self, path: &Path) -> bool {
        let holds =
            |paths: &BTreeSet<&Path>| paths.range(path..).next().is_some_and(|at| at.starts_with(path));
        holds(&self.files) || holds(&self.skills)
    }

    pub(super) fn text(&self, path: &Path) -> String {
        crate::text::decode(&(self.read)(path).unwrap_or_default()).into_owned()
    }
}

/// A package in a [`Listing`].
#[derive(Debug, Clone)]
pub struct Located {
    pub kind: PackageKind,
    pub path: PathBuf,
    pub folder: PathBuf,
    pub files: Vec<PathBuf>,
    /// A marketplace's entries.
    pub listed: Vec<Listed>,
}

impl Located {
    pub(super) fn plugin(folder: &Path) -> Self {
        let (path, folder) = (folder.into(), folder.into());
        Self { kind: PackageKind::Plugin, path, folder, files: Vec::new(), listed: Vec::new() }
    }
}

#[derive(Debug, Clone)]
pub struct Listed {
    pub name: String,
    pub line: u32,
    pub home: Home,
}

#[derive(Debug, Clone)]
pub enum Home {
    Local(PathBuf),
    Git(Remote),
    /// Why it cannot be read.
    Elsewhere(String),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Remote {
    /// A URL, or GitHub's `owner/repo`.
    pub repository: String,
    pub commit: Option<String>,
    pub reference: Option<String>,
    pub subfolder: Option<String>,
}

impl Remote {
    /// Equal for equal entries, and free of any login that the URL holds.
    pub fn identity(&self) -> String {
        crate::model::Digest::of(format!("{self:?}").as_bytes()).to_string()
    }
}

/// The folder before `marker`, if `path` ends with it. A marker's file name may start with `*`.
pub(super) fn folder_before<'a>(path: &'a Path, marker: &str) -> Option<&'a Path> {
    let ends_with = |text: &[u8], end: &str| {
        text.len() >= end.len() && text[text.len() - end.len()..].eq_ignore_ascii_case(end.as_bytes())
    };
    if !ends_with(path.as_os_str().as_encoded_bytes(), marker.rsplit('*').next()?) {
        return None;
    }
    marker.rsplit('/').try_fold(path, |rest, part| {
        let name = rest.file_name()?;
        (part.starts_with('*') || name.eq_ignore_ascii_case(part)).then(|| rest.parent())?
    })
}
