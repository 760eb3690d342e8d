//! From a SOURCE argument to skills on local disk.

use std::ffi::OsStr;
use std::path::Path;

use crate::cli::Context;
use crate::cli::registry::fetch_source;
use crate::library::Package;
use crate::model::Result;
use crate::store::Store;
use crate::sync::Fetched;

pub struct Obtained {
    pub package: Package,
    /// Owns the folder of a clone or an unpacked package.
    _fetched: Option<Fetched>,
}

/// A path that exists wins, then a source that the store knows, then a git address or URL.
pub fn obtain(source: &OsStr, context: &Context) -> Result<Obtained> {
    let text = source.to_string_lossy();
    let in_store = match text.strip_prefix(Package::STORE_PREFIX) {
        Some(id) => Some((context.open_store()?, id)),
        None if Path::new(source).exists() => None,
        None => {
            context.store_if_any()?.filter(|store| has_source_of(store, &text)).map(|store| (store, &*text))
        }
    };
    if let Some((store, id)) = in_store {
        return Ok(Obtained { package: Package::from_store(&store, id, context.console)?, _fetched: None });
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
