//! Criterion benchmarks of single stages: `cargo bench --features internals`.

mod dedupe;
mod scan;

criterion::criterion_group!(stages, scan::benches, dedupe::benches);
criterion::criterion_main!(stages);
