//! From what `sync` left to what `scan` takes.

use crate::model::{Error, Observer, Result};
use crate::scan::Source;
use crate::store::Store;
use crate::sync::{Mirrored, SourceSpec, mirrored};

/// The sources as the last sync left them in `store`.
pub fn mirrored_sources(store: &Store, specs: &[SourceSpec], observer: &dyn Observer) -> Result<Vec<Source>> {
    let mut sources = Vec::new();
    for spec in specs {
        let Mirrored { root, provenance } = mirrored(store, spec);
        match root {
            Some(root) => sources.push(Source { name: spec.name.clone(), root, provenance, loaded: None }),
            None => observer.warn(&format!("{} has not been synced, so it is left out", spec.name)),
        }
    }
    if sources.iter().all(|source| source.provenance.folders.is_empty()) {
        return Err(Error::unfinished(
            "nothing is mirrored yet: `catalog sync` has not succeeded for any source",
        ));
    }
    Ok(sources)
}
