//! The stages of `dedupe`.

pub fn benches(_criterion: &mut criterion::Criterion) {}
