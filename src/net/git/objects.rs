//! Reads a fetched commit's objects, raw.

use std::ffi::{OsStr, OsString};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use super::command::{cannot_start, configured};
use crate::model::{AtPath, Error, Result};

/// A few objects can describe a tree of billions of paths.
const LARGEST_LISTING: u64 = 512 << 20;
const MOST_AT_ROOT: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ObjectKind {
    Folder,
    File { is_executable: bool },
    Link,
    Submodule,
}

pub struct Object {
    /// As the repository gives it: not safe to join to a path.
    pub path: PathBuf,
    pub kind: ObjectKind,
    pub id: String,
    pub bytes: u64,
}

pub struct Commit {
    pub(super) dir: PathBuf,
    pub id: String,
}

/// A local git whose output we read. It is stopped when dropped.
pub struct Reader {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Drop for Reader {
    fn drop(&mut self) {
        // Both fail only if it has already ended.
        let _ = (self.child.kill(), self.child.wait());
    }
}

impl Commit {
    fn start(&self, args: &[impl AsRef<OsStr>]) -> Result<Reader> {
        let mut git = configured(Command::new("git"), &self.dir, None);
        git.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = git.spawn().map_err(cannot_start)?;
        let output = BufReader::new(child.stdout.take().expect("standard output is piped"));
        Ok(Reader { child, output })
    }

    fn listing(&self, args: &[&OsStr]) -> Result<Vec<u8>> {
        let mut git = self.start(args)?;
        let mut listing = Vec::new();
        git.output.by_ref().take(LARGEST_LISTING).read_to_end(&mut listing).at(&self.dir)?;
        if listing.len() as u64 == LARGEST_LISTING || !git.child.wait().at(&self.dir)?.success() {
            return Err(Error::unfinished(format!("commit {} is damaged, or holds too many files", self.id)));
        }
        Ok(listing)
    }

    /// The ids of the files under `folder` that have not been fetched.
    pub(super) fn missing_files(&self, folder: &Path) -> Result<Vec<String>> {
        let args = ["ls-tree", "-d", "-z", &self.id, "--"].map(OsStr::new);
        let found = self.listing(&[&args[..], &[folder.as_os_str()]].concat())?;
        let found = String::from_utf8_lossy(&found);
        let ["040000", _, tree, ..] = found.split_whitespace().collect::<Vec<_>>()[..] else {
            return Ok(Vec::new());
        };
        let args = ["rev-list", "--objects", "--quiet", "--missing=print", tree].map(OsStr::new);
        let listing = self.listing(&args)?;
        Ok(String::from_utf8_lossy(&listing)
            .lines()
            .filter_map(|line| Some(line.strip_prefix('?')?.into()))
            .collect())
    }

    /// The ids of the files at the root whose names are wanted, in the order of their names.
    fn ids_at_root(&self, is_wanted: fn(&str) -> bool) -> Result<Vec<String>> {
        let listing = self.listing(&["ls-tree", "-z", &self.id].map(OsStr::new))?;
        let id = |record: &str| {
            let (head, name) = record.split_once('\t')?;
            Some(head.rsplit(' ').next()?.to_owned()).filter(|_| head.starts_with("100") && is_wanted(name))
        };
        Ok(String::from_utf8_lossy(&listing).split('\0').filter_map(id).take(MOST_AT_ROOT).collect())
    }

    pub(super) fn missing_at_root(&self, is_wanted: fn(&str) -> bool) -> Result<Vec<String>> {
        let mut ids = self.ids_at_root(is_wanted)?;
        ids.retain(|id| self.listing(&["cat-file", "-e", id].map(OsStr::new)).is_err());
        Ok(ids)
    }

    /// The first `limit` bytes of each wanted file at the root.
    pub fn files_at_root(&self, is_wanted: fn(&str) -> bool, limit: u64) -> Result<Vec<Vec<u8>>> {
        let read = |id: &String| {
            let (mut git, mut bytes) = (self.start(&["cat-file", "blob", id])?, Vec::new());
            git.output.by_ref().take(limit).read_to_end(&mut bytes).at(&self.dir)?;
            Ok(bytes)
        };
        self.ids_at_root(is_wanted)?.iter().map(read).collect()
    }

    /// Everything in the commit, or on the way to `subfolder` and in it; each folder just before what it holds.
    pub fn objects(&self, subfolder: Option<&Path>) -> Result<Vec<Object>> {
        let mut args = ["ls-tree", "-r", "-t", "-l", "-z", &self.id, "--"].map(OsStr::new).to_vec();
        args.extend(subfolder.map(Path::as_os_str));
        let listing = self.listing(&args)?;
        let records = listing.split(|&byte| byte == 0).filter(|record| !record.is_empty());
        let objects: Option<_> = records.map(parse_object).collect();
        objects.ok_or_else(|| {
            Error::unfinished(format!("commit {} lacks a file, or has one of no known kind", self.id))
        })
    }

    pub fn reader(&self) -> Result<Reader> {
        self.start(&["cat-file", "--batch"])
    }
}

fn parse_object(record: &[u8]) -> Option<Object> {
    let (head, path) = record.split_at(memchr::memchr(b'\t', record)?);
    let mut fields = std::str::from_utf8(head).ok()?.split_whitespace();
    let (mode, id, size) = (fields.next()?, fields.nth(1)?, fields.next()?);
    let kind = match mode {
        "040000" => ObjectKind::Folder,
        "120000" => ObjectKind::Link,
        "160000" => ObjectKind::Submodule,
        _ => ObjectKind::File { is_executable: mode == "100755" },
    };
    let path = OsString::from_vec(path[1..].to_vec()).into();
    Some(Object { path, kind, id: id.into(), bytes: if size == "-" { 0 } else { size.parse().ok()? } })
}

impl Reader {
    /// Copies a file's bytes, or a link's target. After an error the reader is of no more use.
    pub fn copy(&mut self, object: &Object, to: &mut impl Write) -> io::Result<()> {
        let input = self.child.stdin.as_mut().expect("standard input is piped");
        input.write_all(format!("{}\n", object.id).as_bytes())?;
        let mut line = String::new();
        self.output.read_line(&mut line)?;
        let is_announced = line == format!("{} blob {}\n", object.id, object.bytes);
        if !is_announced || io::copy(&mut self.output.by_ref().take(object.bytes), to)? != object.bytes {
            return Err(io::Error::other(format!("git could not read object {}", object.id)));
        }
        self.output.read_exact(&mut [0])
    }
}
