//! What skills are installed from.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::Entry;
use crate::baseline::Whereabouts;
use crate::model::{Error, FOLDER_KIND, Observer, Result, SkillRow, SourceRow, Trust};
use crate::skill::{Walk, folder_digest};
use crate::store::Store;
use crate::sync::{Fetched, Fetcher, Shorthand};
use crate::text::shorten;

/// A source, fetched.
pub struct Package {
    pub root: PathBuf,
    /// What fetches it again.
    pub spec: String,
    pub kind: String,
    pub origin: Option<String>,
    pub revision: Option<String>,
    pub trust: Trust,
    /// The name of the configured source that it is a part of.
    pub source: Option<String>,
    /// Owns the folder of a clone or an unpacked package.
    _fetched: Option<Fetched>,
}

impl Package {
    /// Marks a `skill_id`, which could otherwise be taken for a path or for `owner/repo`.
    const STORE_PREFIX: &str = "store:";

    /// A path that exists wins, then a source that the store knows, then a git address or URL.
    pub fn obtain(
        source: &OsStr,
        store_dir: &Path,
        fetcher: &Fetcher,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let text = source.to_string_lossy();
        let in_store = match text.strip_prefix(Self::STORE_PREFIX) {
            Some(id) => Some((Store::open(store_dir)?, id)),
            None if Path::new(source).exists() => None,
            None => Store::open_if_any(store_dir)?
                .filter(|store| has_source_of(store, &text))
                .map(|store| (store, &*text)),
        };
        if let Some((store, id)) = in_store {
            return Self::from_store(&store, id, observer);
        }
        let fetched = fetcher.fetch(source, Shorthand::Allowed, observer)?;
        Ok(Self {
            root: fetched.root.clone(),
            spec: fetched.spec.clone(),
            kind: fetched.kind.into(),
            origin: fetched.origin.clone(),
            revision: fetched.revision.clone(),
            trust: fetched.trust,
            source: fetched.source.clone(),
            _fetched: Some(fetched),
        })
    }

    /// The skill `id` of the latest run, where it was scanned.
    fn from_store(store: &Store, id: &str, observer: &dyn Observer) -> Result<Self> {
        let run = store.require_latest()?;
        let skill = run.reader::<SkillRow, SkillRow>()?.rows_where(|skill| skill.skill_id == id)?.pop();
        let skill =
            skill.ok_or_else(|| Error::usage(format!("no skill `{id}` in the store's latest run")))?;
        let root = store
            .source_root(&skill.source)
            .map(|root| crate::text::real_path(&root, &skill.path))
            .filter(|dir| dir.is_dir());
        let root = root.ok_or_else(|| {
            Error::usage(format!(
                "the files of `{id}` are no longer where they were scanned. Sync or scan its source again"
            ))
        })?;
        if folder_digest(&root)? != skill.digest {
            observer.warn(&format!("`{id}` is not as the store saw it; what is there now is scanned afresh"));
        }
        let source = run.read::<SourceRow>()?.into_iter().find(|source| source.source == skill.source);
        let (kind, trust) =
            source.map_or((FOLDER_KIND.into(), Trust::Community), |source| (source.kind, source.trust));
        Ok(Self {
            root,
            spec: format!("{}{id}", Self::STORE_PREFIX),
            kind,
            origin: skill.origin,
            revision: skill.revision,
            trust,
            source: Some(skill.source),
            _fetched: None,
        })
    }

    /// How its skill in `folder` was reached. What arrives is never taken for a copy of the operator's own.
    pub(super) fn whereabouts(&self, folder: &Path) -> Whereabouts {
        let stored = self.spec.strip_prefix(Self::STORE_PREFIX);
        let root = stored.map_or_else(|| Whereabouts::of_held(&self.root).id, str::to_owned);
        let within = self.root.canonicalize().ok().and_then(|real| folder.strip_prefix(real).ok());
        let path = within.filter(|path| !path.as_os_str().is_empty()).map(crate::skill::portable_path);
        Whereabouts {
            id: path.map_or(root.clone(), |path| format!("{root}/{}", crate::text::redact_name(&path))),
            folder: (self.kind == FOLDER_KIND).then(|| folder.into()),
            origin: self.origin.clone(),
            is_named: stored.is_some(),
            may_be_copy: false,
        }
    }

    /// Its outermost skills. A link is not followed out of a source.
    pub fn skills(&self) -> Result<Vec<Entry>> {
        let found = Walk::default().discover(&self.root)?.skills;
        Ok(found.into_iter().filter(|skill| skill.parent.is_none()).map(Entry::read).collect())
    }

    /// The skills that are `wanted` by name or path, else its only one, or with `all` every one.
    /// `source` is what the user called it.
    pub fn choose(&self, source: &str, wanted: &[String], all: bool) -> Result<Vec<Entry>> {
        let mut skills = self.skills()?;
        let names = skills.iter().map(|skill| skill.name.as_str()).collect::<Vec<_>>().join(", ");
        let names = shorten(&names, 600);
        let is_called = |skill: &Entry, name: &String| {
            [&skill.name, &skill.path, skill.folder()].contains(&name.as_str())
        };
        if skills.is_empty() {
            return Err(Error::usage(format!("{source}: no SKILL.md here")));
        }
        if let Some(name) = wanted.iter().find(|name| !skills.iter().any(|skill| is_called(skill, name))) {
            return Err(Error::usage(format!("{source} has no skill `{name}`. It has: {names}")));
        }
        if !wanted.is_empty() {
            skills.retain(|skill| wanted.iter().any(|name| is_called(skill, name)));
        } else if skills.len() > 1 && !all {
            let count = skills.len();
            return Err(Error::usage(format!(
                "{source} has {count} skills. Choose with --skill NAME, or pass --all: {names}"
            )));
        }
        Ok(skills)
    }
}

fn has_source_of(store: &Store, skill_id: &str) -> bool {
    let sources = store.require_latest().and_then(|run| run.row()).map(|row| row.sources).unwrap_or_default();
    sources.iter().any(|source| skill_id.split('/').next() == Some(source))
}
