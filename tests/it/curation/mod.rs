//! `library` and `mcp`.

mod curate;
mod install;
mod kill;
mod leftovers;
pub mod mcp;
mod promote;
mod read;
mod versions;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{Outcome, Workspace};

/// Runs `catalog library WORDS` on the library `lib`.
fn library(w: &Workspace, words: &str) -> Outcome {
    w.run(&[&["library", "--library", "lib"], &words.split(' ').collect::<Vec<_>>()[..]].concat())
}

#[track_caller]
fn library_json(w: &Workspace, words: &str) -> Value {
    library(w, &format!("{words} --format json")).exits(0).json()
}

fn read_json(w: &Workspace, path: &str) -> Value {
    serde_json::from_str(&w.read(path)).unwrap()
}

fn each<'a>(rows: &'a Value, field: &str) -> Vec<&'a str> {
    rows.as_array().unwrap().iter().map(|row| row[field].as_str().unwrap()).collect()
}

fn days_ago(days: i64) -> String {
    (jiff::Timestamp::now() - jiff::SignedDuration::from_hours(24 * days + 1)).to_string()
}

/// The mode and the bytes (for a link, the target) of everything under a folder.
type Tree = BTreeMap<PathBuf, (u32, Vec<u8>)>;

fn tree(dir: &Path) -> Tree {
    let mut all = Tree::new();
    for item in fs::read_dir(dir).into_iter().flatten().flatten() {
        let (path, metadata) = (item.path(), item.metadata().unwrap());
        let link = fs::read_link(&path).map(|target| target.into_os_string().into_encoded_bytes());
        let content = link.or_else(|_| fs::read(&path)).unwrap_or_default();
        all.insert(item.file_name().into(), (metadata.permissions().mode(), content));
        if metadata.is_dir() {
            all.extend(
                tree(&path).into_iter().map(|(inner, node)| (Path::new(&item.file_name()).join(inner), node)),
            );
        }
    }
    all
}
