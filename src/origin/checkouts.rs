//! What the repository around a local skill says of it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use foldhash::HashMap;

use super::{History, owner_of_url};
use crate::checks::{FileKind, license_of_text};
use crate::disk::read_inside;
use crate::model::{Digest, Observer, Pedigree, Result};
use crate::net::git::Log;
use crate::skill::FoundSkill;

const LARGEST_LICENSE: u64 = 1 << 20;

/// The root of a git checkout, or else of a source.
struct Root {
    dir: PathBuf,
    is_checkout: bool,
    license: Option<String>,
    /// With its owner.
    history: OnceLock<Result<(History, Option<String>)>>,
}

/// What is known of one source.
#[derive(Default)]
struct Known {
    /// The checkout that each folder is in.
    checkouts: HashMap<PathBuf, Option<Arc<Root>>>,
    /// For the skills that are in none.
    own_root: Option<Arc<Root>>,
}

/// Reads each repository once. By default it reads licences alone, and starts no git.
#[derive(Default)]
pub struct Checkouts {
    cache_dir: Option<PathBuf>,
    known: Mutex<HashMap<PathBuf, Known>>,
}

impl Checkouts {
    pub fn with_history(cache_dir: PathBuf) -> Self {
        Self { cache_dir: Some(cache_dir), ..Self::default() }
    }

    /// `source` is the path that `skill` was found under.
    pub fn pedigree(&self, source: &Path, skill: &FoundSkill) -> Pedigree {
        let root = self.root_of(source, skill);
        let history = self.cache_dir.as_ref().filter(|_| root.is_checkout);
        let history =
            history.map(|cache_dir| root.history.get_or_init(|| read_history(&root.dir, source, cache_dir)));
        let committed = history.and_then(|history| {
            let (history, owner) = history.as_ref().ok()?;
            Some(Pedigree { owner: owner.clone(), ..history.of(skill.dir.strip_prefix(&root.dir).ok()?)? })
        });
        Pedigree { license: root.license.clone(), ..committed.unwrap_or_default() }
    }

    fn root_of(&self, source: &Path, skill: &FoundSkill) -> Arc<Root> {
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let known = known.entry(source.into()).or_default();
        let first = if skill.git_folders.is_empty() { skill.dir.parent() } else { Some(&*skill.dir) };
        first
            .and_then(|dir| known.checkout_of(dir))
            .unwrap_or_else(|| known.own_root.get_or_insert_with(|| Root::at(source, false)).clone())
    }

    /// Says which histories could not be read.
    pub fn warn(&self, observer: &dyn Observer) {
        let known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        for (dir, root) in known.values().flat_map(|known| &known.checkouts) {
            if let Some(Err(cause)) =
                root.as_ref().filter(|root| root.dir == *dir).and_then(|root| root.history.get())
            {
                let name = dir.file_name().unwrap_or_default().display();
                observer
                    .warn(&format!("the history of {name} cannot be read, so it dates no skill: {cause}"));
            }
        }
    }
}

impl Known {
    fn checkout_of(&mut self, dir: &Path) -> Option<Arc<Root>> {
        if let Some(known) = self.checkouts.get(dir) {
            return known.clone();
        }
        let root = match dir.join(".git").exists() {
            true => Some(Root::at(dir, true)),
            false => dir.parent().and_then(|parent| self.checkout_of(parent)),
        };
        self.checkouts.insert(dir.into(), root.clone());
        root
    }
}

impl Root {
    fn at(dir: &Path, is_checkout: bool) -> Arc<Self> {
        let names = std::fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.file_name());
        let mut names: Vec<_> = names.filter(|name| FileKind::is_license(&name.to_string_lossy())).collect();
        names.sort();
        let license = names
            .iter()
            .find_map(|name| license_of_text(&read_inside(dir, name.as_ref(), LARGEST_LICENSE).ok()?));
        Arc::new(Self { dir: dir.into(), is_checkout, license, history: OnceLock::new() })
    }
}

fn read_history(root: &Path, source: &Path, cache_dir: &Path) -> Result<(History, Option<String>)> {
    let log = Log::at(&root.join(".git"));
    let Some(head) = log.head()? else { return Ok(Default::default()) };
    let source = if source.is_file() { source.with_file_name(".") } else { source.into() };
    let source = source.canonicalize().unwrap_or_default();
    let folder = source.strip_prefix(root).unwrap_or(Path::new(""));
    let name = Digest::of(root.join(folder).as_os_str().as_encoded_bytes()).to_string();
    let cache = cache_dir.join(format!("history-{}", &name[name.len() - 32..]));
    Ok((History::read(&log, &head, folder, Some(&cache))?, log.origin().and_then(|url| owner_of_url(&url))))
}
