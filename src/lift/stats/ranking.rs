//! Comparing many groups: the best raw lifts are partly luck, and so are some small p-values.

use std::collections::BTreeMap;

use super::decision::withdraw_claim;
use crate::lift::rounded;
use crate::model::LiftRow;

/// The spread between groups cannot be estimated from fewer.
const FEWEST_TO_SHRINK: usize = 3;

/// Fills in `q_value`, `discovery`, `shrunk_lift` and `rank`, within each dimension, and leaves
/// in `decision` only the claims that are discoveries.
pub fn rank(rows: &mut [LiftRow], confidence: f64) {
    let mut dimensions: BTreeMap<String, Vec<&mut LiftRow>> = BTreeMap::new();
    for row in rows.iter_mut().filter(|row| row.lift.is_some()) {
        dimensions.entry(row.dimension.clone()).or_default().push(row);
    }
    for rows in dimensions.values_mut() {
        control_false_discoveries(rows, 1.0 - confidence);
        shrink(rows);
        let merit = |row: &LiftRow| (row.shrunk_lift, row.ci_low, row.lift);
        rows.sort_by(|a, b| merit(b).partial_cmp(&merit(a)).unwrap_or(std::cmp::Ordering::Equal));
        (1..).zip(rows).for_each(|(rank, row)| row.rank = Some(rank));
    }
}

/// Benjamini and Hochberg's step-up adjustment.
fn control_false_discoveries(rows: &mut [&mut LiftRow], rate: f64) {
    let mut tested: Vec<_> = rows.iter_mut().filter_map(|row| Some((row.p_value?, row))).collect();
    tested.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (count, mut q_value) = (tested.len() as f64, 1.0_f64);
    for (place, (p_value, row)) in tested.iter_mut().enumerate().rev() {
        q_value = q_value.min(*p_value * count / (place + 1) as f64);
        row.q_value = Some(q_value);
        row.discovery = Some(q_value <= rate);
    }
    let found = tested.iter().filter(|(_, row)| row.discovery == Some(true)).count();
    let needed = 1.0 - rate * (found + 1) as f64 / count;
    tested.iter_mut().skip(found).for_each(|(_, row)| withdraw_claim(row, count as usize, needed));
}

/// Empirical Bayes: each lift moves towards the common mean by the share of its variance that is
/// noise. The variance between groups is DerSimonian and Laird's.
fn shrink(rows: &mut [&mut LiftRow]) {
    let lifts: Vec<f64> = rows.iter().filter_map(|row| row.lift).collect();
    if lifts.len() < FEWEST_TO_SHRINK {
        rows.iter_mut().for_each(|row| row.shrunk_lift = row.lift);
        return;
    }
    let noises = noise_variances(rows, &lifts);
    let weighted_mean = |between: f64| {
        let weight: f64 = noises.iter().map(|noise| 1.0 / (noise + between)).sum();
        lifts.iter().zip(&noises).map(|(lift, noise)| lift / (noise + between)).sum::<f64>() / weight
    };
    let fixed = weighted_mean(0.0);
    let dispersion: f64 = lifts.iter().zip(&noises).map(|(lift, noise)| (lift - fixed).powi(2) / noise).sum();
    let weight: f64 = noises.iter().map(|noise| 1.0 / noise).sum();
    let squared_weight: f64 = noises.iter().map(|noise| noise.powi(-2)).sum();
    let between = ((dispersion - (lifts.len() - 1) as f64) / (weight - squared_weight / weight)).max(0.0);
    let centre = weighted_mean(between);
    for ((row, lift), noise) in rows.iter_mut().zip(&lifts).zip(&noises) {
        row.shrunk_lift = Some(rounded(centre + (lift - centre) * between / (between + noise)));
    }
}

/// A row's squared standard error. One without an interval gets one case's variance over its
/// number of cases, that variance being what the rows as a whole suggest.
fn noise_variances(rows: &[&mut LiftRow], lifts: &[f64]) -> Vec<f64> {
    const LEAST_NOISE: f64 = 0.01;
    let thinness: Vec<f64> = rows.iter().map(|row| 1.0 / row.n_cases.unwrap_or(1).max(1) as f64).collect();
    let measured = rows.iter().zip(&thinness).filter_map(|(row, thin)| Some(row.std_error?.powi(2) / thin));
    let measured: Vec<f64> = measured.collect();
    let of_one_case = if measured.is_empty() {
        // With means alone, it is how fast the lifts scatter as their cases get fewer.
        let centre = mean(lifts);
        slope(&thinness, &lifts.iter().map(|lift| (lift - centre).powi(2)).collect::<Vec<_>>())
    } else {
        mean(&measured)
    };
    let noise =
        |(row, thin): (&&mut LiftRow, &f64)| row.std_error.map_or(of_one_case * thin, |error| error * error);
    rows.iter().zip(&thinness).map(noise).map(|noise| noise.max(LEAST_NOISE)).collect()
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// Of the least-squares line; 0 if `xs` do not vary.
fn slope(xs: &[f64], ys: &[f64]) -> f64 {
    let centre = mean(xs);
    let spread: f64 = xs.iter().map(|x| (x - centre).powi(2)).sum();
    if spread < 1e-12 { 0.0 } else { xs.iter().zip(ys).map(|(x, y)| (x - centre) * y).sum::<f64>() / spread }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(lift: f64, std_error: f64, p_value: f64) -> LiftRow {
        LiftRow { lift: Some(lift), std_error: Some(std_error), p_value: Some(p_value), ..LiftRow::default() }
    }

    #[test]
    fn q_values_step_up() {
        let mut rows = [0.04, 0.01, 0.5, 0.03].map(|p_value| row(1.0, 1.0, p_value));
        rank(&mut rows, 0.95);
        let q_values = rows.each_ref().map(|row| (row.q_value.unwrap() * 1e4).round());
        assert_eq!(q_values, [533.0, 400.0, 5000.0, 533.0]);
        assert_eq!(rows.map(|row| row.discovery.unwrap()), [false, true, false, false]);
    }

    #[test]
    fn a_noisy_high_lift_ranks_below_a_well_measured_one() {
        let lifts = [(80.0, 45.0), (45.0, 3.0), (10.0, 3.0), (0.0, 3.0), (20.0, 3.0)];
        let mut rows = lifts.map(|(lift, error)| row(lift, error, 0.5));
        rank(&mut rows, 0.95);
        assert_eq!(rows.each_ref().map(|row| row.rank.unwrap()), [2, 1, 4, 5, 3]);
        assert!(rows[0].shrunk_lift.unwrap() < 40.0 && rows[1].shrunk_lift.unwrap() > 44.0);
    }
}
