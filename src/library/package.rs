//! What skills are installed from.

use std::path::{Path, PathBuf};

use super::Entry;
use crate::baseline::Whereabouts;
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

    /// How its skill in `folder` was reached. What arrives is never taken for a copy of the operator's own.
    pub(super) fn whereabouts(&self, folder: &Path) -> Whereabouts {
        let stored = self.spec.strip_prefix(Self::STORE_PREFIX);
        let root = stored.map_or_else(|| Whereabouts::of_held(&self.root).id, str::to_owned);
        let within = self.root.canonicalize().ok().and_then(|real| folder.strip_prefix(real).ok());
        let path = within.filter(|path| !path.as_os_str().is_empty()).map(crate::skill::portable_path);
        Whereabouts {
            id: path.map_or(root.clone(), |path| format!("{root}/{}", crate::text::redact_name(&path))),
            folder: (self.kind == SourceKind::Folder).then(|| folder.into()),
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
}
