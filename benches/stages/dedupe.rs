//! The part of `dedupe` that every word passes through. `benches/scale.py` measures the stages.

use criterion::{Criterion, Throughput};
use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};
use skill_catalog::internals::index::Shingles;

pub fn benches(criterion: &mut Criterion) {
    let texts = texts(2000);
    let sets = || texts.iter().map(|text| Shingles::of(text)).collect::<Vec<_>>();
    let mut group = criterion.benchmark_group("dedupe");
    group.throughput(Throughput::Bytes(texts.iter().map(|text| text.len() as u64).sum()));
    group.bench_function("sets of five-word runs", |bencher| bencher.iter(sets));
    let sets = sets();
    group.bench_function("comparing two sets", |bencher| {
        bencher.iter(|| sets.windows(2).map(|pair| pair[0].compare(&pair[1]).shared).sum::<usize>());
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
