//! The skills that a library holds, and finding one by name.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::Library;
use crate::model::{Error, Result};
use crate::skill::{FoundSkill, FrontMatter, Walk};
use crate::text::{decode, estimate_tokens};

pub(super) const LARGEST_TEXT: u64 = 16 << 20;
/// Where Codex keeps the skills that it ships with.
pub(super) const CODEX_BUNDLED: &str = ".system";
/// A SKILL.md under one of these is a dependency's, not the library's.
const FOREIGN_FOLDERS: [&str; 4] = ["node_modules", "site-packages", "venv", "__pycache__"];
/// A SKILL.md under one of a skill's support folders is that skill's data.
const SUPPORT_FOLDERS: [&str; 4] = ["references", "templates", "assets", "scripts"];

#[derive(Debug, Clone)]
pub struct Entry {
    /// From the front matter, else the folder.
    pub name: String,
    pub description: Option<String>,
    /// From the library's root.
    pub path: String,
    /// The real folder.
    pub dir: PathBuf,
    /// Why its SKILL.md could not be read.
    pub problem: Option<String>,
    pub(super) parent: Option<String>,
    pub(super) skill_md: PathBuf,
    pub(super) text: String,
    pub(super) front_matter: FrontMatter,
}

impl Entry {
    pub(super) fn read(found: FoundSkill) -> Self {
        let skill_md = PathBuf::from(found.skill_md);
        let (text, problem) = match read_inside(&found.dir, &skill_md) {
            Ok(bytes) => (decode(&bytes).into_owned(), None),
            Err(cause) => (String::new(), Some(cause.to_string())),
        };
        let front_matter = FrontMatter::parse(&text);
        let folder = Path::new(&found.path).file_name().or(found.dir.file_name()).unwrap_or_default();
        Self {
            name: front_matter.text("name").unwrap_or_else(|| folder.to_string_lossy().into_owned()),
            description: front_matter.text("description"),
            path: found.path,
            dir: found.dir,
            parent: found.parent,
            problem,
            skill_md,
            text,
            front_matter,
        }
    }

    /// The skill at `dir` itself.
    pub(super) fn at(dir: &Path) -> Result<Self> {
        let first =
            Walk::default().discover(dir)?.skills.into_iter().next().filter(|found| found.path == ".");
        first
            .map(Self::read)
            .ok_or_else(|| Error::usage(format!("{}: no SKILL.md in this folder", dir.display())))
    }

    pub fn folder(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    /// What an agent carries for this skill in every conversation.
    pub(super) fn listing(&self) -> String {
        format!("{}: {}", self.name, self.description.as_deref().unwrap_or_default())
    }

    pub fn listing_tokens(&self) -> i64 {
        estimate_tokens(&self.listing())
    }

    /// What loading its SKILL.md costs.
    pub fn tokens(&self) -> Option<i64> {
        self.problem.is_none().then(|| estimate_tokens(&self.text))
    }

    pub(super) fn holds(&self, other: &Self) -> bool {
        Path::new(&other.path).starts_with(&self.path)
    }
}

/// Reads a file of the skill at `dir`.
pub(super) fn read_inside(dir: &Path, file: &Path) -> std::io::Result<Vec<u8>> {
    crate::disk::read_inside(dir, file, LARGEST_TEXT)
}

fn is_loaded_by_agents(found: &FoundSkill) -> bool {
    let is_hidden = |part: &str| part.starts_with('.') && part != CODEX_BUNDLED;
    let below_parent = found.parent.as_ref().and_then(|parent| found.path.get(parent.len() + 1..));
    !found.path.split('/').any(|part| is_hidden(part) || FOREIGN_FOLDERS.contains(&part))
        && !below_parent
            .and_then(|path| path.split('/').next())
            .is_some_and(|top| SUPPORT_FOLDERS.contains(&top))
}

impl Library {
    /// Every live skill, by name.
    pub fn entries(&self) -> Result<Vec<Entry>> {
        let archive = self.root.join(super::ARCHIVE);
        let found = Walk { skip: Some(&archive), follow_links: true }.discover(&self.root)?.skills;
        let mut entries: Vec<Entry> =
            found.into_par_iter().filter(is_loaded_by_agents).map(Entry::read).collect();
        entries.sort_by(|a, b| (&a.name, &a.path).cmp(&(&b.name, &b.path)));
        Ok(entries)
    }

    /// The skill with this path, else this name, else this folder name.
    pub fn find(&self, name: &str) -> Result<Option<Entry>> {
        let entries = self.entries()?;
        let name = name.trim_start_matches("./").trim_end_matches('/');
        let keys: [fn(&Entry) -> &str; 3] = [|entry| &entry.path, |entry| &entry.name, Entry::folder];
        for key in keys {
            match entries.iter().filter(|entry| key(entry) == name).collect::<Vec<_>>()[..] {
                [] => {}
                [entry] => return Ok(Some(entry.clone())),
                ref several => {
                    let paths: Vec<&str> = several.iter().map(|entry| entry.path.as_str()).collect();
                    let paths = paths.join(", ");
                    return Err(Error::usage(format!(
                        "several skills are called `{name}`. Name one by its path: {paths}"
                    )));
                }
            }
        }
        Ok(None)
    }

    pub fn require(&self, name: &str) -> Result<Entry> {
        self.find(name)?.ok_or_else(|| Error::usage(format!("no skill `{name}` in {}", self.root.display())))
    }
}
