//! A few numbers for each vector, whose dot product is never below the cosine.
//!
//! They are its projections on some orthonormal axes, and the length of what is left. The two
//! remainders' product is at most that of their lengths, so any axes are right. Those along which
//! the vectors vary most just make the bound tight.

use ndarray::{Array2, ArrayView2, Axis, s};

use super::embedding::dot;

const POWER_ITERATIONS: usize = 4;
/// Keeps rounding from making a remainder too short.
const ROUNDING: f32 = 1e-5;

/// The vectors of `items`, one a row.
pub(super) fn gather(vectors: &[&[f32]], items: &[usize]) -> Array2<f32> {
    let width = vectors.first().map_or(0, |vector| vector.len());
    let values = items.iter().map(|item| vectors[*item]).collect::<Vec<_>>().concat();
    Array2::from_shape_vec((items.len(), width), values).expect("one model's vectors have one length")
}

/// About the first `count` principal axes of `sample`'s rows, one a row, the strongest first.
pub(super) fn principal_axes(sample: &Array2<f32>, count: usize) -> Array2<f32> {
    let moments = sample.t().dot(sample);
    let mut axes = moments.slice(s![..count, ..]).to_owned();
    for _ in 0..POWER_ITERATIONS {
        axes = orthonormal(axes).dot(&moments);
    }
    orthonormal(axes)
}

/// A row that the earlier ones already span becomes zero, which only loosens the bound.
fn orthonormal(rows: Array2<f32>) -> Array2<f32> {
    let mut rows = rows.mapv(f64::from);
    for at in 0..rows.nrows() {
        let (done, mut rest) = rows.view_mut().split_at(Axis(0), at);
        let mut row = rest.row_mut(0);
        let before = row.dot(&row).sqrt();
        for earlier in done.rows() {
            let along = row.dot(&earlier);
            row.scaled_add(-along, &earlier);
        }
        let length = row.dot(&row).sqrt();
        row *= if length > before * 1e-4 { length.recip() } else { 0.0 };
    }
    rows.mapv(|value| value as f32)
}

/// A column for each row of `vectors`: its projections on `axes`, and its remainder.
pub(super) fn shorten(vectors: &Array2<f32>, axes: ArrayView2<f32>) -> Array2<f32> {
    let mut short = Array2::zeros((axes.nrows() + 1, vectors.nrows()));
    let (mut projections, mut remainders) = short.view_mut().split_at(Axis(0), axes.nrows());
    ndarray::linalg::general_mat_mul(1.0, &axes, &vectors.t(), 0.0, &mut projections);
    let covered = projections.fold_axis(Axis(0), 0.0, |sum, value| sum + value * value);
    for ((remainder, vector), covered) in remainders.iter_mut().zip(vectors.rows()).zip(covered) {
        let vector = vector.to_slice().expect("rows lie end to end");
        *remainder = (dot(vector, vector) - covered + ROUNDING).max(ROUNDING).sqrt();
    }
    short
}
