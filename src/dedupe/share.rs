//! One machine's share of the search for pairs. It writes no table, so it needs no writer's lock.

use super::Thresholds;
use super::groups::Groups;
use crate::disk::{FileLock, create_private_dir};
use crate::index::{Corpus, Embedder, Pending, search_copies, search_overlaps_share};
use crate::model::{Compared, Observer, Result, ShareSummary};
use crate::scan::Shard;
use crate::store::Store;

/// Leaves the pairs that it finds in the store's index, for the next whole `dedupe`.
pub fn run_share(
    store: &Store,
    corpus: &Corpus,
    thresholds: Thresholds,
    shard: Shard,
    embedder: Option<&Embedder>,
    observer: &dyn Observer,
) -> Result<ShareSummary> {
    let dir = store.index_dir();
    // Every shard needs all marks and vectors. The first to come makes those that are lacking.
    let first_in_line = || {
        create_private_dir(&dir)?;
        FileLock::acquire(&dir.join("shards.lock"), || {
            observer.note("waiting for another shard to prepare the index")
        })
    };
    let groups = first_in_line().and_then(|_turn| Groups::of(store, corpus, thresholds.copy, observer))?;
    let mut search = groups.bodies.resume_copies(thresholds.copy, observer);
    search.narrow_to_share(shard.index, shard.count);
    let mut compared = Compared { bodies: search.to_compare(), ..Compared::default() };
    search_copies(&groups.bodies, thresholds.copy, &search, observer);
    groups.bodies.check()?;
    search.keep_share(shard.index, shard.count)?;
    drop(groups);

    if let Some(embedder) = embedder {
        let embed = |_turn| Pending::for_update(store, corpus, embedder, observer)?.finish(observer);
        let vectors = first_in_line().and_then(embed)?.vectors;
        let search =
            search_overlaps_share(&vectors, thresholds.overlap, (shard.index, shard.count), &dir, observer);
        compared.descriptions = Some(search.to_compare());
        search.keep_share(shard.index, shard.count)?;
    }
    Ok(ShareSummary { run_id: corpus.run.id.clone(), shard: shard.to_string(), compared })
}
