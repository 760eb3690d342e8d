//! Finds near vectors through an HNSW graph. The only user of `hnsw_rs`.

use std::fs;
use std::path::Path;

use hnsw_rs::prelude::{AnnT, Distance, Hnsw, HnswIo};
use rayon::prelude::*;

use super::near::{Hit, MOST_PAIRS, Near};
use super::vectors::Vectors;
use crate::disk::{create_private_dir, write_atomically};
use crate::model::{AtPath, Observer, Result};

const LINKS: usize = 16;
/// The crate saves only a graph with just this many.
const LAYERS: usize = 16;
const BUILD_BREADTH: usize = 100;
const SEARCH_BREADTHS: [usize; 3] = [48, 128, 256];
const NAME: &str = "graph";
const FILES: [&str; 2] = ["graph.hnsw.graph", "graph.hnsw.data"];
const STAMP_FILE: &str = "graph.stamp";
/// Covers the settings above.
const FORMAT_VERSION: u32 = 1;

/// A point is its vector's number, so the graph holds no second copy of the vectors.
/// The crate's own distances panic on rounding or match a zero vector with everything.
struct ByNumber<'a>(&'a Vectors);

impl Distance<u32> for ByNumber<'_> {
    fn eval(&self, a: &[u32], b: &[u32]) -> f32 {
        (1.0 - self.0.cosine(a[0] as usize, b[0] as usize)) as f32
    }
}

pub struct Graph<'a> {
    vectors: &'a Vectors,
    hnsw: Hnsw<'a, u32, ByNumber<'a>>,
}

/// Every vector's neighbours from `threshold` up, through the graph kept in `dir`.
///
/// A graph that grew night by night would differ from a fresh one, so any change rebuilds it.
pub fn neighbours(
    vectors: &Vectors,
    threshold: f64,
    dir: &Path,
    observer: &dyn Observer,
) -> Result<Vec<Near>> {
    if vectors.count() < 2 {
        return Ok(vec![Near::default(); vectors.count()]);
    }
    let identity = format!("{FORMAT_VERSION} {}\n", vectors.digest());
    let kept = fs::read_to_string(dir.join(STAMP_FILE)).ok();
    // The crate ends the process on a damaged file, so it is shown none.
    if kept.is_some() && kept == stamp(&identity, dir).ok() {
        let files = HnswIo::new(dir, NAME);
        if let Ok(hnsw) = files.load_hnsw_with_dist(ByNumber(vectors)) {
            return Ok(Graph { vectors, hnsw }.all_neighbours(threshold));
        }
    }
    observer.note(match kept {
        Some(_) => "the vector index is stale or damaged; rebuilding it",
        None => "the vector index is missing; building it",
    });
    let graph = Graph::build(vectors, observer);
    create_private_dir(dir)?;
    // The crate panics on a file that it cannot create.
    FILES.iter().try_for_each(|file| fs::write(dir.join(file), "").at(dir))?;
    graph.hnsw.file_dump(dir, NAME).at(dir)?;
    write_atomically(&dir.join(STAMP_FILE), stamp(&identity, dir)?.as_bytes())?;
    Ok(graph.all_neighbours(threshold))
}

fn stamp(identity: &str, dir: &Path) -> Result<String> {
    let mut hasher = blake3::Hasher::new();
    for path in FILES.map(|file| dir.join(file)) {
        fs::File::open(&path).and_then(|file| hasher.update_reader(file).map(drop)).at(&path)?;
    }
    Ok(format!("{identity}{}\n", hasher.finalize()))
}

impl<'a> Graph<'a> {
    /// On one thread and in a fixed order: inserts that race give another graph each time.
    pub fn build(vectors: &'a Vectors, observer: &dyn Observer) -> Self {
        let hnsw = Hnsw::new(LINKS, vectors.count(), LAYERS, BUILD_BREADTH, ByNumber(vectors));
        // Skills come sorted by source, and a graph built one family at a time is poorly joined.
        let mut order: Vec<usize> = (0..vectors.count()).collect();
        order.sort_by_cached_key(|at| super::shingles::mix(super::shingles::mix(*at as u64)));
        observer.begin("linking vectors", order.len() as u64);
        for at in order {
            hnsw.insert_slice((&[at as u32], at));
            observer.advance(1);
        }
        observer.end();
        Self { vectors, hnsw }
    }

    pub fn all_neighbours(&self, threshold: f64) -> Vec<Near> {
        (0..self.vectors.count()).into_par_iter().map(|at| self.neighbours(at, threshold)).collect()
    }

    /// The graph has no search by distance, so the search widens while it is mostly hits.
    fn neighbours(&self, at: usize, threshold: f64) -> Near {
        let mut hits = Vec::new();
        for breadth in SEARCH_BREADTHS {
            let found = self.hnsw.search(&[at as u32], breadth, breadth).into_iter().map(|point| point.d_id);
            let scored = found.map(|item| Hit { item, score: self.vectors.cosine(at, item) });
            hits = scored.filter(|hit| hit.item != at && hit.score >= threshold).collect();
            if hits.len() < breadth / 3 || hits.len() > MOST_PAIRS {
                break;
            }
        }
        Near::best_of(hits, false)
    }
}
