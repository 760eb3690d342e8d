//! Which way near vectors are found: by the exact join or through the graph.

use std::path::Path;

use super::graph;
use super::join::Join;
use super::pair_search::PairSearch;
use super::vectors::Vectors;
use crate::model::{Observer, OverlapIndex, Result};

/// To link a vector into the graph and search for it, in the join's units. benches/scale.py times both.
const GRAPH_COST_OF_A_VECTOR: f64 = 2e8;

fn resume(
    vectors: &Vectors,
    threshold: f64,
    way: OverlapIndex,
    dir: &Path,
    observer: &dyn Observer,
) -> PairSearch {
    let path = dir.join(format!("overlaps-{way}"));
    PairSearch::resume(&path, &format!("cosine {threshold}"), vectors.item_keys(), observer)
}

/// The finished search for the pairs from `threshold` up, and the way that was taken. `dir` is the index.
pub fn search_overlaps(
    vectors: &Vectors,
    threshold: f64,
    way: OverlapIndex,
    dir: &Path,
    observer: &dyn Observer,
) -> Result<(PairSearch, OverlapIndex)> {
    let all = vectors.all();
    if way != OverlapIndex::Hnsw {
        let mut search = resume(vectors, threshold, OverlapIndex::Exact, dir, observer);
        search.take_shares(observer);
        let join = Join::new(&all, threshold, search.to_compare());
        if way == OverlapIndex::Exact
            || !graph_is_cheaper(all.len(), search.to_compare(), join.cost_of_a_pair)
        {
            join.run(&search, observer);
            return Ok((search, OverlapIndex::Exact));
        }
    }
    let search = resume(vectors, threshold, OverlapIndex::Hnsw, dir, observer);
    let way = graph::search(vectors, threshold, &search, dir, observer)?;
    Ok((search, way))
}

/// The finished search for share `index` of `count` of those pairs. The graph does not split.
pub fn search_overlaps_share(
    vectors: &Vectors,
    threshold: f64,
    (index, count): (u64, u64),
    dir: &Path,
    observer: &dyn Observer,
) -> PairSearch {
    let mut search = resume(vectors, threshold, OverlapIndex::Exact, dir, observer);
    search.narrow_to_share(index, count);
    Join::new(&vectors.all(), threshold, search.to_compare()).run(&search, observer);
    search
}

fn graph_is_cheaper(vectors: usize, rows: usize, cost_of_a_pair: f64) -> bool {
    let pairs = rows as f64 * (vectors as f64 - rows as f64 / 2.0);
    vectors as f64 * GRAPH_COST_OF_A_VECTOR < pairs * cost_of_a_pair
}

#[cfg(test)]
mod tests {
    use super::graph_is_cheaper;

    #[test]
    fn the_graph_is_for_millions_of_new_vectors_and_comes_sooner_when_pairs_are_dear() {
        assert!(!graph_is_cheaper(600_000, 600_000, 80.0) && graph_is_cheaper(10_000_000, 10_000_000, 80.0));
        assert!(
            !graph_is_cheaper(2_000_000, 2_000_000, 80.0) && graph_is_cheaper(2_000_000, 2_000_000, 400.0)
        );
        assert!(!graph_is_cheaper(10_000_000, 100_000, 80.0));
    }
}
