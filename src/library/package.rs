//! What skills are installed from.

use std::path::PathBuf;

use super::Entry;
use crate::model::{Error, Observer, Result, SkillRow, SourceKind, SourceRow, Trust};
use crate::skill::{Walk, folder_digest};
use crate::store::Store;

/// A source, fetched.
#[derive(Debug, Clone)]
pub struct Package {
    pub root: PathBuf,
    /// What fetches it again.
    pub spec: String,
    pub kind: SourceKind,
    pub origin: Option<String>,
    pub revision: Option<String>,
    pub trust: Trust,
}

impl Package {
    /// Marks a `skill_id`, which could otherwise be taken for a path or for `owner/repo`.
    pub const STORE_PREFIX: &str = "store:";

    /// The skill `id` of the latest run, where it was scanned.
    pub fn from_store(store: &Store, id: &str, observer: &dyn Observer) -> Result<Self> {
        let run = store.require_latest()?;
        let skill = run.reader::<SkillRow, SkillRow>()?.rows_where(|skill| skill.skill_id == id)?.pop();
        let skill =
            skill.ok_or_else(|| Error::usage(format!("no skill `{id}` in the store's latest run")))?;
        let root =
            store.source_root(&skill.source).map(|root| root.join(&skill.path)).filter(|dir| dir.is_dir());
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
            source.map_or((SourceKind::Folder, Trust::Community), |source| (source.kind, source.trust));
        Ok(Self {
            root,
            spec: format!("{}{id}", Self::STORE_PREFIX),
            kind,
            origin: skill.origin,
            revision: skill.revision,
            trust,
        })
    }

    /// Its outermost skills. A link is not followed out of a source.
    pub fn skills(&self) -> Result<Vec<Entry>> {
        let found = Walk::default().discover(&self.root)?.skills;
        Ok(found.into_iter().filter(|skill| skill.parent.is_none()).map(Entry::read).collect())
    }
}
