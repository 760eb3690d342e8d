//! Student's t distribution. The only file that uses statrs.

use std::cell::RefCell;

use foldhash::HashMap;
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

/// Past this, t is the normal distribution to five places, and the beta function converges badly.
const MOST_FREEDOM: f64 = 200_000.0;

thread_local! {
    /// A quantile takes a search, and thousands of skills ask for the same few.
    static QUANTILES: RefCell<HashMap<(u64, u64), f64>> = RefCell::default();
}

fn student(freedom: f64) -> Option<StudentsT> {
    StudentsT::new(0.0, 1.0, freedom).ok().filter(|_| freedom <= MOST_FREEDOM)
}

/// The value that `|t|` stays under with probability `confidence`.
pub fn critical_value(confidence: f64, freedom: f64) -> f64 {
    let upper = 0.5 + confidence / 2.0;
    let search = || student(freedom).map_or_else(|| normal_quantile(upper), |t| t.inverse_cdf(upper));
    QUANTILES
        .with_borrow_mut(|known| *known.entry((upper.to_bits(), freedom.to_bits())).or_insert_with(search))
}

pub fn two_sided_p(statistic: f64, freedom: f64) -> f64 {
    let below = -statistic.abs();
    (2.0 * student(freedom).map_or_else(|| Normal::standard().cdf(below), |t| t.cdf(below))).min(1.0)
}

pub fn normal_quantile(probability: f64) -> f64 {
    Normal::standard().inverse_cdf(probability)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_match_the_tables_at_any_freedom() {
        let table = [(1.0, 12.7062), (4.0, 2.7764), (30.0, 2.0423), (1e3, 1.9623), (2e5, 1.96), (1e7, 1.96)];
        for (freedom, expected) in table {
            let found = critical_value(0.95, freedom);
            assert!((found - expected).abs() < 1e-4, "{freedom}: {found}");
            assert!((two_sided_p(found, freedom) - 0.05).abs() < 1e-5, "{freedom}");
        }
    }
}
