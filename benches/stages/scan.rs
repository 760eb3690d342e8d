//! The stages of `scan`.

pub fn benches(_criterion: &mut criterion::Criterion) {}
