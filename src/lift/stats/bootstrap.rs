//! A seeded cluster bootstrap. It resamples the t statistic, which holds its level on skewed
//! scores better than percentiles of the mean do.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use super::interval::{Cluster, Interval, TIE, cr1};
use super::student::two_sided_p;
use crate::lift::{Method, Settings};

pub fn bootstrap(clusters: &mut [Cluster], settings: &Settings) -> Interval {
    // The draws must not depend on the order of the input's rows.
    clusters.sort_unstable_by(|a, b| a.size.total_cmp(&b.size).then(a.sum.total_cmp(&b.sum)));
    let clusters = &*clusters;
    let observed = cr1(clusters);
    let mut seeds = Xoshiro256PlusPlus::seed_from_u64(settings.seed);
    let seeds: Vec<u64> = (0..settings.resamples).map(|_| seeds.random()).collect();
    let statistic = |drawn: &mut Vec<Cluster>, seed: u64| {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        drawn.clear();
        drawn.extend(clusters.iter().map(|_| clusters[random.random_range(0..clusters.len())]));
        let estimate = cr1(drawn);
        // A draw without spread is as far out as can be.
        (estimate.mean - observed.mean) / estimate.std_error.max(TIE)
    };
    let mut statistics: Vec<f64> = seeds.into_par_iter().map_init(Vec::new, statistic).collect();
    statistics.sort_unstable_by(f64::total_cmp);

    let count = statistics.len();
    let in_tail = (((count + 1) as f64 * (1.0 - settings.confidence) / 2.0) as usize).max(1);
    let against_zero = observed.mean / observed.std_error;
    let below = statistics.partition_point(|statistic| *statistic <= against_zero);
    let above = count - statistics.partition_point(|statistic| *statistic < against_zero);
    let counted = (2.0 * (below.min(above) + 1) as f64 / (count + 1) as f64).min(1.0);
    // Resamples cannot show how far beyond them all a result lies, and among many groups that matters.
    let beyond =
        if below.min(above) == 0 { two_sided_p(against_zero, clusters.len() as f64 - 1.0) } else { 1.0 };
    Interval {
        low: observed.mean - statistics[count - in_tail] * observed.std_error,
        high: observed.mean - statistics[in_tail - 1] * observed.std_error,
        std_error: observed.std_error,
        freedom: None,
        p_value: counted.min(beyond),
        method: Method::Bootstrap.as_str(),
    }
}
