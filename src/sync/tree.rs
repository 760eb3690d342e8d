//! Writes other people's files into a new folder, and nowhere else.

use std::ffi::OsString;
use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Component, Path, PathBuf};

use crate::disk::confined_relative;
use crate::model::{Error, Result};
use crate::skill::archive::{self, Budget, Member};

/// Whether a name from outside can be one folder's name.
pub(super) fn is_plain_name(name: &str) -> bool {
    (1..=200).contains(&name.len())
        && !matches!(name, "." | "..")
        && !name.eq_ignore_ascii_case(".git")
        && !name.contains(|c: char| c.is_control() || matches!(c, '/' | '\\'))
}

pub(super) fn last_name(path: &Path) -> Option<String> {
    path.file_name().map(|name| name.to_string_lossy().into_owned())
}

/// Whether a relative path stays inside its folder, and out of any `.git`, which no scan enters.
pub(super) fn is_inside(path: &Path) -> bool {
    let is_plain = |part| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
    !path.as_os_str().is_empty() && path.components().all(is_plain)
}

fn outside(path: &Path) -> Error {
    Error::usage(format!("the path `{}` leaves the skill's folder", path.display()))
}

/// A clash of names is the sender's fault; anything else is our disk's.
pub(super) fn write_error(path: &Path, cause: io::Error) -> Error {
    let message = format!("`{}`: {cause}", path.display());
    match cause.kind() {
        ErrorKind::AlreadyExists
        | ErrorKind::NotADirectory
        | ErrorKind::InvalidFilename
        | ErrorKind::InvalidInput => Error::usage(message),
        _ => Error::unfinished(message),
    }
}

/// Links are made last, after every folder, so that nothing is ever written through one.
pub(super) struct TreeWriter<'a> {
    dir: &'a Path,
    links: Vec<(PathBuf, OsString)>,
}

impl<'a> TreeWriter<'a> {
    /// `dir` exists and is empty.
    pub(super) fn new(dir: &'a Path) -> Self {
        Self { dir, links: Vec::new() }
    }

    /// Makes the folders above `relative`, and gives its whole path.
    pub(super) fn place(&self, relative: &Path) -> Result<PathBuf> {
        if !is_inside(relative) {
            return Err(outside(relative));
        }
        if let Some(parent) = relative.parent().filter(|parent| !parent.as_os_str().is_empty()) {
            fs::create_dir_all(self.dir.join(parent)).map_err(|cause| write_error(relative, cause))?;
        }
        Ok(self.dir.join(relative))
    }

    pub(super) fn create(&self, relative: &Path, is_executable: bool) -> Result<File> {
        let mut options = OpenOptions::new();
        options.write(true).create_new(true).mode(if is_executable { 0o755 } else { 0o644 });
        options.open(self.place(relative)?).map_err(|cause| write_error(relative, cause))
    }

    pub(super) fn write(&self, relative: &Path, is_executable: bool, bytes: &[u8]) -> Result<()> {
        self.create(relative, is_executable)?.write_all(bytes).map_err(|cause| write_error(relative, cause))
    }

    pub(super) fn link(&mut self, relative: &Path, target: Vec<u8>) -> Result<()> {
        self.place(relative)?;
        self.links.push((relative.into(), OsString::from_vec(target)));
        Ok(())
    }

    pub(super) fn add(&mut self, relative: &Path, member: Member) -> Result<()> {
        if member.is_link {
            self.link(relative, member.bytes)
        } else {
            self.write(relative, member.is_executable, &member.bytes)
        }
    }

    /// Gives the links, from the folder. Where they lead is for the caller, or the scan, to judge.
    pub(super) fn finish(self) -> Result<Vec<PathBuf>> {
        for (relative, target) in &self.links {
            symlink(target, self.dir.join(relative)).map_err(|cause| write_error(relative, cause))?;
        }
        Ok(self.links.into_iter().map(|(relative, _)| relative).collect())
    }
}

/// Unpacks an archive into the empty folder `dir`, each member at the path that `choose` gives it,
/// if any. A path or link that leaves the folder refuses the whole archive.
pub(super) fn unpack(
    bytes: &[u8],
    dir: &Path,
    budget: Budget,
    mut choose: impl FnMut(PathBuf, &Member) -> Option<PathBuf>,
) -> Result<()> {
    let mut tree = TreeWriter::new(dir);
    each_member(bytes, budget, |given, member| match choose(given, &member) {
        Some(path) => tree.add(&path, member),
        None => Ok(()),
    })?;
    finish_unpacking(tree)
}

/// Gives `take` each member with its path, until it fails or a path leaves the archive.
pub(super) fn each_member(
    bytes: &[u8],
    mut budget: Budget,
    mut take: impl FnMut(PathBuf, Member) -> Result<()>,
) -> Result<()> {
    let mut taken = Ok(());
    let walked = archive::walk(bytes, &mut budget, &mut |member, _| {
        if taken.is_ok() {
            let given = confined_relative(&member.name).ok_or_else(|| outside(Path::new(&member.name)));
            taken = given.and_then(|given| take(given, member));
        }
    });
    taken.and(walked.map_err(Error::usage))
}

/// Makes the links among an archive's members, each of which must lead to another.
pub(super) fn finish_unpacking(tree: TreeWriter) -> Result<()> {
    let dir = tree.dir;
    let real = dir.canonicalize().map_err(|cause| write_error(dir, cause))?;
    for link in tree.finish()? {
        if !dir.join(&link).canonicalize().is_ok_and(|target| target.starts_with(&real)) {
            return Err(Error::usage(format!(
                "the link `{}` leads to nothing in the archive",
                link.display()
            )));
        }
    }
    Ok(())
}

/// A download with no skill in it must not replace the last copy: that would read as a removal.
pub(super) fn require_skill(dir: &Path) -> Result<()> {
    let holds_one = dir.join("SKILL.md").is_file() || !crate::skill::discover(dir)?.is_empty();
    if holds_one { Ok(()) } else { Err(Error::usage("the download holds no SKILL.md")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_written_through_a_link() {
        let (dir, elsewhere) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let mut tree = TreeWriter::new(dir.path());
        tree.link(Path::new("out"), elsewhere.path().as_os_str().as_encoded_bytes().into()).unwrap();
        tree.write(Path::new("out/file"), false, b"x").unwrap();
        tree.link(Path::new("out/link"), b"x".into()).unwrap();
        assert!(tree.finish().is_err());
        assert_eq!(fs::read_dir(elsewhere.path()).unwrap().count(), 0);
    }

    #[test]
    fn paths_out_of_the_folder_or_into_git_are_refused() {
        for path in ["", "../x", "/x", "a/../../x", ".git/config", "a/.GIT/hooks/x"] {
            assert!(!is_inside(Path::new(path)), "{path}");
        }
        assert!(is_inside(Path::new(".github/a\\b")));
    }
}
