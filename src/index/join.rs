//! Finds every pair of near vectors by blocked matrix products, behind a bound that loses none.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayViewMut2, s};
use rayon::prelude::*;

use super::bound::{gather, principal_axes, shorten};
use super::cosine;
use super::near::Hit;
use super::pair_search::PairSearch;
use crate::model::Observer;

/// One block's products fit the processor's second cache. A power of two would crowd its sets.
const BLOCK: usize = 336;
/// The rows that are held at a time. Every column is shortened again for each band.
const BAND: usize = 128 * BLOCK;
/// For fewer rows, shortening the columns costs more than it saves.
const FEWEST_ROWS_TO_BOUND: usize = 256;
const WIDTHS: [usize; 5] = [32, 48, 64, 96, 128];
const SAMPLE_FOR_AXES: usize = 2048;
const SAMPLE_FOR_COST: usize = 768;
/// Costs are in multiplications inside a matrix product. A pair costs this, besides its width.
const COST_OF_A_PAIR: f64 = 16.0;
const COST_OF_A_CANDIDATE: f64 = 4000.0;
/// Far more than single precision can put a product off by.
const SLACK: f32 = 2e-4;
const LANES: usize = 64;

pub(super) struct Join<'a> {
    vectors: &'a [&'a [f32]],
    threshold: f64,
    /// `None` where the whole vectors are cheaper.
    axes: Option<Array2<f32>>,
    pub cost_of_a_pair: f64,
}

/// At most `count` of the numbers below `total`, evenly spread.
pub(super) fn spread(total: usize, count: usize) -> Vec<usize> {
    (0..total).step_by(total.div_ceil(count).max(1)).collect()
}

impl<'a> Join<'a> {
    /// Tries each width on a sample, and takes the cheapest. The choice changes no result.
    pub fn new(vectors: &'a [&'a [f32]], threshold: f64, rows: usize) -> Self {
        let whole = vectors.first().map_or(0, |vector| vector.len());
        let mut best = Self { vectors, threshold, axes: None, cost_of_a_pair: whole as f64 + COST_OF_A_PAIR };
        let widths = || WIDTHS.into_iter().filter(|width| *width * 2 <= whole);
        let Some(widest) = widths().max().filter(|_| rows >= FEWEST_ROWS_TO_BOUND) else { return best };
        let axes = principal_axes(&gather(vectors, &spread(vectors.len(), SAMPLE_FOR_AXES)), widest - 1);
        let sample = gather(vectors, &spread(vectors.len(), SAMPLE_FOR_COST));
        let cost_of = |columns: Array2<f32>| {
            let products = columns.t().dot(&columns);
            let passed = products.iter().filter(|product| **product >= threshold as f32).count();
            let share = passed.saturating_sub(sample.nrows()) as f64 / products.len() as f64;
            columns.nrows() as f64 + COST_OF_A_PAIR + share * COST_OF_A_CANDIDATE
        };
        best.cost_of_a_pair = cost_of(sample.t().to_owned());
        for axes in widths().map(|width| axes.slice(s![..width - 1, ..])) {
            let cost_of_a_pair = cost_of(shorten(&sample, axes));
            if cost_of_a_pair < best.cost_of_a_pair {
                best = Self { axes: Some(axes.to_owned()), cost_of_a_pair, ..best };
            }
        }
        best
    }

    /// A column for each item.
    fn block(&self, items: &[usize]) -> Array2<f32> {
        let whole = gather(self.vectors, items);
        match &self.axes {
            Some(axes) => shorten(&whole, axes.view()),
            None => whole.reversed_axes(),
        }
    }

    /// Compares each row of `search` with every item, but for the open ones before it: such a pair
    /// is the earlier row's.
    pub fn run(&self, search: &PairSearch, observer: &dyn Observer) {
        let (open, closed): (Vec<usize>, Vec<usize>) =
            (0..self.vectors.len()).partition(|item| search.is_open[*item]);
        let is_due = |row: usize, column: usize| column > row || !search.is_open[column];
        let meet = |rows: &[usize], columns: &[usize]| is_due(rows[0], columns[columns.len() - 1]);
        let column_blocks: Vec<&[usize]> = open.chunks(BLOCK).chain(closed.chunks(BLOCK)).collect();
        let products_of = |rows| column_blocks.iter().filter(|columns| meet(rows, columns)).count() as u64;
        observer.begin("comparing descriptions", search.rows.chunks(BLOCK).map(products_of).sum());
        for band in search.rows.chunks(BAND) {
            let row_blocks: Vec<_> = band.par_chunks(BLOCK).map(|rows| (rows, self.block(rows))).collect();
            let compare = |buffer: &mut Vec<f32>, columns: &&[usize]| {
                let block = self.block(columns);
                for (rows, row_block) in row_blocks.iter().filter(|(rows, _)| meet(rows, columns)) {
                    let products = &mut buffer[..rows.len() * columns.len()];
                    let mut matrix = ArrayViewMut2::from_shape((rows.len(), columns.len()), &mut *products)
                        .expect("the buffer was cut to this shape");
                    general_mat_mul(1.0, &row_block.t(), &block, 0.0, &mut matrix);
                    for at in places_from(products, self.threshold as f32 - SLACK) {
                        let (row, item) = (rows[at / columns.len()], columns[at % columns.len()]);
                        let score = is_due(row, item).then(|| cosine(self.vectors[row], self.vectors[item]));
                        if let Some(score) = score.filter(|score| *score >= self.threshold) {
                            search.found.link(row, Hit { item, score });
                        }
                    }
                    observer.advance(1);
                }
            };
            let due = column_blocks.par_iter().with_max_len(8).filter(|columns| meet(band, columns));
            due.for_each_init(|| vec![0.0; BLOCK * BLOCK], compare);
        }
        observer.end();
    }
}

/// The places of the values from `floor` up. Few are, so whole stretches are ruled out at once.
#[multiversion::multiversion(targets("x86_64+avx512f+avx512bw+avx512vl", "x86_64+avx2"))]
fn places_from(values: &[f32], floor: f32) -> Vec<usize> {
    let (stretches, rest) = values.as_chunks::<LANES>();
    let mut places = Vec::new();
    for (start, stretch) in (0..).step_by(LANES).zip(stretches) {
        if stretch.iter().fold(false, |any, value| any | (*value >= floor)) {
            places.extend((start..start + LANES).filter(|at| values[*at] >= floor));
        }
    }
    places.extend((values.len() - rest.len()..values.len()).filter(|at| values[*at] >= floor));
    places
}

#[cfg(test)]
pub(super) mod tests {
    use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};

    use super::*;
    use crate::index::Near;
    use crate::model::Silent;

    /// Unit vectors that vary most along their first axes. Half stray from an earlier one, some by nothing.
    pub fn clustered(count: usize, width: usize) -> Vec<Vec<f32>> {
        let (mut random, mut vectors) = (ChaCha8Rng::seed_from_u64(3), Vec::<Vec<f32>>::new());
        for at in 0..count {
            let from = (at % 2 == 1).then(|| &vectors[random.random_range(0..at)]);
            let distance = from.map_or(1.0, |_| random.random_range(-0.1..0.8f32).max(0.0));
            let value = |axis: usize| {
                from.map_or(0.0, |from| from[axis])
                    + random.random_range(-4.0..4.0) * distance / (axis + 6) as f32
            };
            let vector: Vec<f32> = (0..width).map(value).collect();
            let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt();
            vectors.push(vector.iter().map(|value| value / length).collect());
        }
        vectors
    }

    #[test]
    fn the_join_finds_just_what_comparing_all_pairs_does() {
        let varied = clustered(BLOCK + 60, 96);
        let few: Vec<&[f32]> =
            varied[..9].iter().map(Vec::as_slice).cycle().take(FEWEST_ROWS_TO_BOUND).collect();
        let mut bounded = 0;
        for vectors in [varied.iter().map(Vec::as_slice).collect(), few] {
            let scored = |at: usize| {
                let others = (0..vectors.len()).filter(|item| *item != at);
                others.map(|item| Hit { item, score: cosine(vectors[at], vectors[item]) }).collect()
            };
            let all: Vec<Vec<Hit>> = (0..vectors.len()).map(scored).collect();
            for (threshold, step) in [(0.05, 1), (0.8, 1), (0.9, 7), (1.0, 1)] {
                let search = PairSearch::trial(vectors.len(), (0..vectors.len()).step_by(step).collect());
                let join = Join::new(&vectors, threshold, vectors.len());
                bounded += usize::from(join.axes.is_some());
                join.run(&search, &Silent);
                let expected = all.iter().enumerate().map(|(at, hits)| {
                    let is_due = |hit: &&Hit| {
                        hit.score >= threshold && (search.is_open[at] || search.is_open[hit.item])
                    };
                    Near::best_of(hits.iter().filter(is_due).copied().collect())
                });
                let expected: Vec<Near> = expected.collect();
                assert!(expected.iter().any(|near| !near.hits.is_empty()));
                assert_eq!(search.found.into_near(), expected, "{threshold}");
            }
        }
        assert!(bounded >= 5, "{bounded}");
    }
}
