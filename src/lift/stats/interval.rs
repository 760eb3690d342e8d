//! Cluster-robust intervals for a mean of paired differences.

use super::bootstrap::bootstrap;
use super::student::{critical_value, two_sided_p};
use crate::lift::{Method, Settings, rounded};

pub const FEWEST_CLUSTERS: usize = 3;
/// From this many cases on, CR2 holds its level on pass/fail scores too.
const MANY_CASES: usize = 30;
/// The name in `method` of the small-sample interval.
pub const ADJUSTED_WALD: &str = "adjusted_wald";
/// The least that the adjusted interval assumes a case could move, in points.
const LEAST_SWING: f64 = 50.0;
/// Differences closer than this are equal but for rounding.
pub const TIE: f64 = 1e-7;

/// How many pairs a cluster has, and the sum of their differences.
#[derive(Debug, Clone, Copy, Default)]
pub struct Cluster {
    pub size: f64,
    pub sum: f64,
}

impl Cluster {
    pub fn mean(self) -> f64 {
        self.sum / self.size
    }

    fn squared_residual(self, mean: f64) -> f64 {
        (self.sum - self.size * mean).powi(2)
    }
}

impl std::ops::AddAssign for Cluster {
    fn add_assign(&mut self, other: Self) {
        self.size += other.size;
        self.sum += other.sum;
    }
}

impl std::iter::Sum for Cluster {
    fn sum<I: Iterator<Item = Self>>(clusters: I) -> Self {
        let mut total = Self::default();
        clusters.for_each(|cluster| total += cluster);
        total
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
    pub std_error: f64,
    pub freedom: Option<f64>,
    pub p_value: f64,
    pub method: &'static str,
}

pub struct Sample {
    pub clusters: Vec<Cluster>,
    /// Whether each cluster is one case.
    pub is_cases: bool,
    pub is_pass_fail: bool,
}

/// A mean and its standard error, with Student's degrees of freedom.
pub struct Estimate {
    pub mean: f64,
    pub std_error: f64,
    freedom: f64,
}

impl Sample {
    /// `None` with too few clusters.
    pub fn interval(mut self, settings: &Settings) -> Option<Interval> {
        if self.clusters.len() < FEWEST_CLUSTERS {
            return None;
        }
        let mean = total(&self.clusters).mean();
        let all_agree = self.clusters.iter().all(|cluster| (cluster.mean() - mean).abs() < TIE);
        let student = |estimate: Estimate, method| estimate.interval(settings.confidence, method);
        let interval = match settings.method {
            _ if all_agree => student(self.adjusted_wald(), ADJUSTED_WALD),
            Method::Cr2 if self.is_small_and_lumpy() => student(self.adjusted_wald(), ADJUSTED_WALD),
            Method::Cr2 => student(cr2(&self.clusters), Method::Cr2.as_str()),
            Method::Cr1 => student(cr1(&self.clusters), Method::Cr1.as_str()),
            Method::Bootstrap => bootstrap(&mut self.clusters, settings),
        };
        let bounded = |end: f64| rounded(end.clamp(-100.0, 100.0));
        Some(Interval {
            low: bounded(interval.low.min(mean)),
            high: bounded(interval.high.max(mean)),
            ..interval
        })
    }

    /// A few cases with few possible outcomes understate their own spread.
    fn is_small_and_lumpy(&self) -> bool {
        let count = self.clusters.len();
        let agreeing = |with: &Cluster| {
            self.clusters.iter().filter(|cluster| (cluster.mean() - with.mean()).abs() < TIE).count()
        };
        self.is_cases
            && count < MANY_CASES
            && (self.is_pass_fail || self.clusters.iter().any(|cluster| agreeing(cluster) * 2 > count))
    }

    /// Adds one case that the skill wins and one that it loses. On pass/fail scores this is Bonett
    /// and Price's interval for paired proportions, with t in place of the normal quantile.
    fn adjusted_wald(&self) -> Estimate {
        let count = self.clusters.len() as f64;
        let size = total(&self.clusters).size / count;
        let seen = self.clusters.iter().map(|cluster| cluster.mean().abs()).fold(LEAST_SWING, f64::max);
        let swing = if self.is_pass_fail && self.is_cases { 100.0 } else { seen };
        let added = [swing, -swing].map(|change| Cluster { size, sum: size * change });
        let all = || self.clusters.iter().chain(&added).copied();
        let whole: Cluster = all().sum();
        let spread: f64 = all().map(|cluster| cluster.squared_residual(whole.mean())).sum();
        Estimate { mean: whole.mean(), std_error: spread.sqrt() / whole.size, freedom: count + 1.0 }
    }
}

fn total(clusters: &[Cluster]) -> Cluster {
    clusters.iter().copied().sum()
}

/// Bias-reduced, with Satterthwaite's degrees of freedom.
fn cr2(clusters: &[Cluster]) -> Estimate {
    let whole = total(clusters);
    let (mut spread, mut squared_shares, mut leverage, mut squared_leverage) = (0.0, 0.0, 0.0, 0.0);
    for cluster in clusters {
        let share = cluster.size / whole.size;
        spread += cluster.squared_residual(whole.mean()) / (1.0 - share);
        squared_shares += share * share;
        let own = share * share / (1.0 - share);
        leverage += own;
        squared_leverage += own * own;
    }
    let freedom = rounded(1.0 / (squared_shares + leverage * leverage - squared_leverage)).max(1.0);
    Estimate { mean: whole.mean(), std_error: spread.sqrt() / whole.size, freedom }
}

pub fn cr1(clusters: &[Cluster]) -> Estimate {
    let (whole, count) = (total(clusters), clusters.len() as f64);
    let spread: f64 = clusters.iter().map(|cluster| cluster.squared_residual(whole.mean())).sum();
    let std_error = (count / (count - 1.0) * spread).sqrt() / whole.size;
    Estimate { mean: whole.mean(), std_error, freedom: count - 1.0 }
}

impl Estimate {
    fn interval(&self, confidence: f64, method: &'static str) -> Interval {
        let margin = critical_value(confidence, self.freedom) * self.std_error;
        Interval {
            low: self.mean - margin,
            high: self.mean + margin,
            std_error: self.std_error,
            freedom: Some(self.freedom),
            p_value: two_sided_p(self.mean / self.std_error, self.freedom),
            method,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_cases(changes: &[f64], is_pass_fail: bool, method: Method) -> Option<Interval> {
        let clusters = changes.iter().map(|change| Cluster { size: 1.0, sum: *change }).collect();
        Sample { clusters, is_cases: true, is_pass_fail }
            .interval(&Settings { method, ..Settings::default() })
    }

    #[test]
    fn equal_clusters_give_the_paired_t_interval() {
        for method in [Method::Cr2, Method::Cr1] {
            // Mean 30, standard error √50, t(4) = 2.7764.
            let found = of_cases(&[10.0, 20.0, 30.0, 40.0, 50.0], false, method).unwrap();
            assert!((found.low - 10.3676).abs() < 1e-3 && (found.high - 49.6324).abs() < 1e-3, "{found:?}");
            assert_eq!((found.method, found.freedom), (method.as_str(), Some(4.0)));
        }
    }

    #[test]
    fn cases_that_all_agree_keep_some_doubt_under_every_method() {
        for method in Method::ALL {
            for (change, is_pass_fail) in [(100.0, true), (0.0, true), (0.1 + 0.2, false), (-30.0, false)] {
                let found = of_cases(&[change; 5], is_pass_fail, *method).unwrap();
                assert_eq!(found.method, ADJUSTED_WALD);
                assert!(found.high - found.low > 40.0, "{found:?}");
                assert!(found.low <= change && change <= found.high, "{found:?}");
            }
        }
    }

    #[test]
    fn four_wins_of_four_are_not_enough_and_five_of_five_are() {
        assert!(of_cases(&[100.0; 4], true, Method::Cr2).unwrap().low < 0.0);
        assert!(of_cases(&[100.0; 5], true, Method::Cr2).unwrap().low > 0.0);
        assert!(of_cases(&[100.0, 0.0], true, Method::Cr2).is_none());
    }
}
