//! Finds near vectors through an HNSW graph. The only user of `hnsw_rs`.

use std::fs;
use std::path::Path;

use foldhash::HashMap;
use hnsw_rs::prelude::{AnnT, Distance, Hnsw, HnswIo};
use rayon::prelude::*;

use super::arrays::{Arrays, ArraysWriter};
use super::cosine;
use super::join::{Join, spread};
use super::near::{Hit, MOST_KEPT};
use super::pair_search::PairSearch;
use super::vectors::Vectors;
use crate::disk::create_private_dir;
use crate::model::{AtPath, Observer, OverlapIndex, Result, Silent};
use crate::store::Key;

const LINKS: usize = 24;
/// The crate saves only a graph with just this many.
const LAYERS: usize = 16;
const BUILD_BREADTH: usize = 200;
const SEARCH_BREADTHS: [usize; 5] = [32, 64, 128, 256, 512];
/// Until the graph has this many points, inserts that race would not see each other.
const INSERTED_IN_TURN: usize = 256;
/// The crate cannot remove a point, so the graph is rebuilt once one in this many is unused.
const ONE_UNUSED_IN: usize = 5;
/// These rows are also joined exactly, to learn how broad the search must be.
const CHECKED_ROWS: usize = 4000;
/// Asked of that sample, so that the whole has 99%.
const LEAST_RECALL: f64 = 0.995;
const NAME: &str = "graph";
const FILES: [&str; 2] = ["graph.hnsw.graph", "graph.hnsw.data"];
const POINTS_FILE: &str = "graph-points";
/// Covers the settings above.
const FORMAT: &str = "graph 2";

/// A point is its vector's number, so the graph holds no second copy of the vectors.
/// The crate's own distances panic on rounding or match a zero vector with everything.
struct ByNumber<'a>(&'a [&'a [f32]]);

impl Distance<u32> for ByNumber<'_> {
    fn eval(&self, a: &[u32], b: &[u32]) -> f32 {
        (1.0 - cosine(self.0[a[0] as usize], self.0[b[0] as usize])) as f32
    }
}

/// The graph's points: those that it had, then the texts that are new to it.
#[derive(Default)]
struct Points<'a> {
    texts: Vec<Key>,
    vectors: Vec<&'a [f32]>,
    /// Each one's number among the run's vectors, if the run still has it.
    items: Vec<Option<usize>>,
    point_of_item: Vec<usize>,
    linked: usize,
}

impl<'a> Points<'a> {
    /// `None` if `kept` is not worth growing, or the vector of an unused point is gone.
    fn after(kept: &[Key], vectors: &'a Vectors) -> Option<Self> {
        let mut unlinked: HashMap<&Key, usize> = vectors.texts().iter().zip(0..).collect();
        let mut points = Self { texts: kept.to_vec(), linked: kept.len(), ..Self::default() };
        points.items = kept.iter().map(|text| unlinked.remove(text)).collect();
        if points.items.iter().filter(|item| item.is_none()).count() * ONE_UNUSED_IN > kept.len() {
            return None;
        }
        for (item, text) in vectors.texts().iter().enumerate().filter(|(_, text)| unlinked.contains_key(text))
        {
            points.texts.push(*text);
            points.items.push(Some(item));
        }
        points.point_of_item = vec![0; vectors.count()];
        for (point, item) in points.items.iter().enumerate() {
            points.vectors.push(
                item.map_or_else(|| vectors.cached(&points.texts[point]), |item| Some(vectors.get(item)))?,
            );
            item.iter().for_each(|item| points.point_of_item[*item] = point);
        }
        Some(points)
    }
}

struct Graph<'a> {
    points: &'a Points<'a>,
    hnsw: Hnsw<'a, u32, ByNumber<'a>>,
}

/// Searches for the rows of `search` through the graph kept in `dir`, after growing it. Says `Exact`
/// if the graph missed too many pairs, and the join had to do the work.
pub(super) fn search(
    vectors: &Vectors,
    threshold: f64,
    search: &PairSearch,
    dir: &Path,
    observer: &dyn Observer,
) -> Result<OverlapIndex> {
    if vectors.count() < 2 || search.rows.is_empty() {
        return Ok(OverlapIndex::Hnsw);
    }
    let finish = |graph: Graph| {
        graph.grow(vectors, dir, observer)?;
        Ok(graph.search(&vectors.all(), threshold, search, observer))
    };
    // The crate ends the process on a damaged file, so it is shown none.
    let kept =
        stamp(vectors, dir).ok().and_then(|stamp| Arrays::open(&dir.join(POINTS_FILE), &stamp, &Silent));
    if let Some(points) = kept.and_then(|kept| Points::after(kept.get(0), vectors)) {
        let files = HnswIo::new(dir, NAME);
        if let Ok(mut hnsw) = files.load_hnsw_with_dist(ByNumber(&points.vectors)) {
            // Loading switches it on.
            hnsw.set_extend_candidates(false);
            return finish(Graph { points: &points, hnsw });
        }
    }
    observer.note(match dir.join(POINTS_FILE).exists() {
        true => "the vector graph is stale or damaged; rebuilding it",
        false => "the vector graph is missing; building it",
    });
    let points = Points::after(&[], vectors).unwrap_or_default();
    let hnsw = Hnsw::new(LINKS, vectors.count(), LAYERS, BUILD_BREADTH, ByNumber(&points.vectors));
    finish(Graph { points: &points, hnsw })
}

fn stamp(vectors: &Vectors, dir: &Path) -> Result<String> {
    let mut hasher = blake3::Hasher::new();
    for path in FILES.map(|file| dir.join(file)) {
        fs::File::open(&path).and_then(|file| hasher.update_reader(file).map(drop)).at(&path)?;
    }
    Ok(format!("{FORMAT} {} {}", vectors.model(), hasher.finalize()))
}

impl Graph<'_> {
    /// Links the new points, and keeps the graph. They come in the order of their hashes, which
    /// is as well: a graph built one family at a time is poorly joined.
    fn grow(&self, vectors: &Vectors, dir: &Path, observer: &dyn Observer) -> Result<()> {
        let (linked, count) = (self.points.linked, self.points.texts.len());
        if linked == count {
            return Ok(());
        }
        observer.note(&format!("linking {} of {count} vectors into the graph", count - linked));
        observer.begin("linking vectors", (count - linked) as u64);
        let insert = |point: usize| {
            self.hnsw.insert_slice((&[point as u32], point));
            observer.advance(1);
        };
        let first_raced = INSERTED_IN_TURN.clamp(linked, count);
        (linked..first_raced).for_each(insert);
        (first_raced..count).into_par_iter().for_each(insert);
        observer.end();

        create_private_dir(dir)?;
        // The crate panics on a file that it cannot create, and picks another name if one is there.
        for path in FILES.map(|file| dir.join(file)) {
            fs::write(&path, "").and_then(|()| fs::remove_file(&path)).at(&path)?;
        }
        self.hnsw.file_dump(dir, NAME).at(dir)?;
        let mut kept = ArraysWriter::create(&dir.join(POINTS_FILE))?;
        kept.end_with(&self.points.texts)?;
        kept.finish(&stamp(vectors, dir)?).map(drop)
    }

    fn search(
        &self,
        all: &[&[f32]],
        threshold: f64,
        search: &PairSearch,
        observer: &dyn Observer,
    ) -> OverlapIndex {
        let checked = spread(search.rows.len(), CHECKED_ROWS).into_iter().map(|at| search.rows[at]);
        let truth = PairSearch::trial(all.len(), checked.collect());
        let join = Join::new(all, threshold, truth.to_compare());
        join.run(&truth, observer);
        let finds_enough = |breadth: &usize| {
            let count = |row: &usize| {
                let (found, due) = (self.neighbours(*row, threshold, *breadth), truth.found.of(*row));
                (due.iter().filter(|hit| found.contains(hit)).count(), due.len())
            };
            let (found, due) =
                truth.rows.par_iter().map(count).reduce(|| (0, 0), |a, b| (a.0 + b.0, a.1 + b.1));
            found as f64 >= due as f64 * LEAST_RECALL
        };
        let Some(breadth) = SEARCH_BREADTHS.into_iter().find(finds_enough) else {
            observer.note("the graph misses too many pairs of these vectors; comparing them all instead");
            join.run(search, observer);
            return OverlapIndex::Exact;
        };
        observer.begin("searching the graph", search.rows.len() as u64);
        search.rows.par_iter().for_each(|row| {
            self.neighbours(*row, threshold, breadth)
                .into_iter()
                .for_each(|hit| search.found.link(*row, hit));
            observer.advance(1);
        });
        observer.end();
        OverlapIndex::Hnsw
    }

    /// The graph has no search by distance, so the search widens while it is mostly hits.
    fn neighbours(&self, row: usize, threshold: f64, mut breadth: usize) -> Vec<Hit> {
        let Points { vectors, items, point_of_item, .. } = self.points;
        let own = point_of_item[row];
        let hit =
            |point: usize| Some(Hit { item: items[point]?, score: cosine(vectors[own], vectors[point]) });
        loop {
            let found = self.hnsw.search(&[own as u32], breadth, breadth).into_iter();
            let hits: Vec<Hit> = found
                .filter_map(|point| hit(point.d_id))
                .filter(|hit| hit.item != row && hit.score >= threshold)
                .collect();
            if hits.len() < breadth / 3 || breadth > 2 * MOST_KEPT {
                return hits;
            }
            breadth *= 2;
        }
    }
}
