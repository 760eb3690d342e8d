//! Reading one skill: its SKILL.md, or one file inside it.

use super::entry::read_inside;
use super::tree::{self, Kind};
use super::{Entry, Library, usage};
use crate::disk::confined_relative;
use crate::model::{Error, Observer, Result};
use crate::skill::portable_path;
use crate::text::{decode, looks_binary};

#[derive(serde::Serialize)]
pub struct Viewed {
    pub name: String,
    pub file: String,
    pub content: String,
    /// The skill's other files, given with its SKILL.md.
    pub files: Vec<String>,
}

impl Library {
    /// Reads a file and records the use. A library that cannot be written to can still be read.
    pub fn view(&self, entry: &Entry, file: Option<&str>, observer: &dyn Observer) -> Result<Viewed> {
        let relative = match file {
            None => entry.skill_md.clone(),
            Some(file) => confined_relative(file)
                .ok_or_else(|| Error::usage(format!("`{file}` is outside the skill `{}`", entry.name)))?,
        };
        let refuse = |cause: &dyn std::fmt::Display| {
            Error::usage(format!("{}/{}: {cause}", entry.path, relative.display()))
        };
        let bytes = read_inside(&entry.dir, &relative).map_err(|cause| refuse(&cause))?;
        if looks_binary(&bytes) {
            return Err(refuse(&format!("a binary file of {} bytes, not text", bytes.len())));
        }
        let mut nodes = if file.is_none() { tree::walk(&entry.dir).unwrap_or_default() } else { Vec::new() };
        nodes.retain(|node| {
            node.kind == Kind::File && node.relative != relative && !node.relative.starts_with(".git")
        });
        if let Err(error) = self.edit_usage(|records| usage::note(records, &entry.name, usage::VIEW)) {
            observer.warn(&format!("this use was not recorded: {error}"));
        }
        Ok(Viewed {
            name: entry.name.clone(),
            file: portable_path(&relative),
            content: decode(&bytes).into_owned(),
            files: nodes.iter().map(|node| portable_path(&node.relative)).collect(),
        })
    }
}
