//! From a SOURCE argument to skills on local disk.

use std::ffi::OsStr;
use std::path::Path;

use crate::cli::Context;
use crate::cli::registry::fetch_source;
use crate::library::Package;
use crate::model::{Error, Observer, Result, SkillRow, SourceKind, SourceRow, Trust};
use crate::skill::folder_digest;
use crate::store::Store;
use crate::sync::Fetched;

/// Marks a `skill_id`, which could otherwise be taken for a path or for `owner/repo`.
const STORE_PREFIX: &str = "store:";

pub struct Obtained {
    pub package: Package,
    /// Owns the folder of a clone or an unpacked package.
    _fetched: Option<Fetched>,
}

/// A path that exists wins, then a source that the store knows, then a git address or URL.
pub fn obtain(source: &OsStr, context: &Context) -> Result<Obtained> {
    let text = source.to_string_lossy();
    let in_store = match text.strip_prefix(STORE_PREFIX) {
        Some(id) => Some((context.open_store()?, id)),
        None if Path::new(source).exists() => None,
        None => {
            context.open_store().ok().filter(|store| has_source_of(store, &text)).map(|store| (store, &*text))
        }
    };
    if let Some((store, id)) = in_store {
        return Ok(Obtained { package: from_store(&store, id, context.console)?, _fetched: None });
    }
    let fetched = fetch_source(context, source)?;
    let Fetched { root, spec, kind, origin, revision, trust, .. } = &fetched;
    let (root, spec, origin, revision) = (root.clone(), spec.clone(), origin.clone(), revision.clone());
    Ok(Obtained {
        package: Package { root, spec, kind: *kind, origin, revision, trust: *trust },
        _fetched: Some(fetched),
    })
}

fn has_source_of(store: &Store, skill_id: &str) -> bool {
    let sources = store.require_latest().and_then(|run| run.row()).map(|row| row.sources).unwrap_or_default();
    sources.iter().any(|source| skill_id.split('/').next() == Some(source))
}

fn from_store(store: &Store, id: &str, observer: &dyn Observer) -> Result<Package> {
    let run = store.require_latest()?;
    let skill = run.reader::<SkillRow, SkillRow>()?.rows_where(|skill| skill.skill_id == id)?.pop();
    let skill = skill.ok_or_else(|| Error::usage(format!("no skill `{id}` in the store's latest run")))?;
    let root = store.source_root(&skill.source).map(|root| root.join(&skill.path)).filter(|dir| dir.is_dir());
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
    Ok(Package {
        root,
        spec: format!("{STORE_PREFIX}{id}"),
        kind,
        origin: skill.origin,
        revision: skill.revision,
        trust,
    })
}
