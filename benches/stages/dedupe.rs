//! The stages of `dedupe`. Set `CATALOG_BENCH_VECTORS=100000` to measure the vector graph instead.

use criterion::{Criterion, Throughput};
use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};
use skill_catalog::internals::index::{Bodies, Hit, Near, Prefixes, Vectors, graph::Graph, run_hashes};
use skill_catalog::internals::model::Silent;

const WIDTH: usize = 384;
const CHECKED_VECTORS: usize = 2000;

pub fn benches(criterion: &mut Criterion) {
    if let Ok(count) = std::env::var("CATALOG_BENCH_VECTORS") {
        return graph(count.parse().expect("a number of vectors"));
    }
    let texts = texts(2000);
    let runs = || texts.iter().map(|text| run_hashes(text)).collect::<Vec<_>>();
    let mut group = criterion.benchmark_group("dedupe");
    group.throughput(Throughput::Bytes(texts.iter().map(|text| text.len() as u64).sum()));
    group.bench_function("five-word runs", |bencher| bencher.iter(runs));
    group.bench_function("text to verified pairs", |bencher| {
        bencher.iter(|| Prefixes::new(&Bodies::collapse(runs()).0, 0.9).all_copies());
    });
}

/// Every tenth text is the one before with a line added.
fn texts(count: usize) -> Vec<String> {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let mut texts: Vec<String> = Vec::new();
    for at in 0..count {
        texts.push(match texts.last() {
            Some(last) if at % 10 == 0 => format!("{last}\nThen check the result."),
            _ => (0..1200)
                .map(|_| format!("w{:x} ", random.random::<u16>() >> random.random_range(0..16)))
                .collect(),
        });
    }
    texts
}

/// Skills fall into fields and topics, and a fifth are rewrites of an earlier one.
fn vectors(count: usize) -> Vectors {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let unit = |vector: Vec<f32>| {
        let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt();
        vector.into_iter().map(|value| value / length).collect::<Vec<f32>>()
    };
    let mut stray = |from: &[f32], distance: std::ops::Range<f32>| {
        let distance = random.random_range(distance);
        let way = unit((0..WIDTH).map(|_| random.random_range(-1.0..1.0)).collect());
        unit(from.iter().zip(way).map(|(from, way)| from + way * distance).collect())
    };
    let fields: Vec<_> = (0..50).map(|_| stray(&[0.03; WIDTH], 1.0..1.1)).collect();
    let topics: Vec<_> = (0..count / 40 + 1).map(|at| stray(&fields[at % fields.len()], 0.7..1.3)).collect();
    let (mut vectors, mut picker) = (Vectors::default(), ChaCha8Rng::seed_from_u64(1));
    for at in 0..count {
        vectors.push(&match at % 5 {
            4 => stray(vectors.get(picker.random_range(0..at)), 0.05..0.7),
            _ => stray(&topics[picker.random_range(0..topics.len())], 0.4..1.2),
        });
    }
    vectors
}

fn cpu_seconds() -> f64 {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::ProcessCPUTime);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

/// One build is too long to repeat as Criterion would.
fn graph(count: usize) {
    let vectors = vectors(count);
    let started = cpu_seconds();
    let graph = Graph::build(&vectors, &Silent);
    println!("{count} vectors: built in {:.1} CPU s", cpu_seconds() - started);
    let exact = |at: usize| {
        let others =
            (0..count).filter(|item| *item != at).map(|item| Hit { item, score: vectors.cosine(at, item) });
        (at, Near::best_of(others.filter(|hit| hit.score >= 0.8).collect(), false))
    };
    let truth: Vec<_> = (0..count).step_by(count.div_ceil(CHECKED_VECTORS) | 1).map(exact).collect();
    for threshold in [0.8, 0.9] {
        let started = cpu_seconds();
        let found = graph.all_neighbours(threshold);
        let seconds = cpu_seconds() - started;
        let lists = |a: usize, b: usize| found[a].hits.iter().any(|hit| hit.item == b);
        let pairs = truth.iter().flat_map(|(at, near)| near.hits.iter().map(move |hit| (*at, hit)));
        let pairs: Vec<_> = pairs.filter(|(_, hit)| hit.score >= threshold).collect();
        let hits = pairs.iter().filter(|(at, hit)| lists(*at, hit.item) || lists(hit.item, *at)).count();
        println!(
            "at {threshold}: searched in {seconds:.1} CPU s; found {hits} of {} sampled pairs",
            pairs.len()
        );
    }
}
