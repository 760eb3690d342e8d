//! What an interval says, and how many more cases would make it say more.

use super::interval::{FEWEST_CLUSTERS, Interval};
use super::student::normal_quantile;
use crate::lift::ClusterBy;
use crate::model::{Decision, LiftRow};

/// With fewer clusters, an interval that holds zero shows only that little was tried.
const ENOUGH_CLUSTERS: usize = 10;
/// A lift within this many points of zero is too small to chase.
const NEGLIGIBLE_POINTS: f64 = 5.0;
const POWER: f64 = 0.8;
/// The spread of a case's difference, taken when too few cases show it: that of two fair coins.
const ASSUMED_SPREAD: f64 = 70.7;
/// With fewer cases, even a clean sweep leaves zero in the interval.
const FEWEST_DECISIVE_CASES: f64 = 5.0;

fn is_negligible(interval: &Interval) -> bool {
    interval.low > -NEGLIGIBLE_POINTS && interval.high < NEGLIGIBLE_POINTS
}

/// The decision, and why it is not a firm one.
pub fn decide(interval: &Interval, n_clusters: usize, cluster_by: ClusterBy) -> (Decision, Option<String>) {
    if interval.low > 0.0 {
        (Decision::Helps, None)
    } else if interval.high < 0.0 {
        (Decision::Harms, None)
    } else if n_clusters >= ENOUGH_CLUSTERS || is_negligible(interval) {
        (Decision::NoClearEffect, Some("the interval holds zero".into()))
    } else {
        let reason = format!("the interval holds zero, and rests on only {n_clusters} {cluster_by}s");
        (Decision::TooLittleEvidence, Some(reason))
    }
}

pub fn add_reason(row: &mut LiftRow, reason: &str) {
    row.reason = Some(row.reason.take().map_or(reason.into(), |first| format!("{first}; {reason}")));
}

/// Takes back a claim that luck among `groups` explains. `confidence` is the level it would have to meet.
pub fn withdraw_claim(row: &mut LiftRow, groups: usize, confidence: f64) {
    if !matches!(row.decision, Decision::Helps | Decision::Harms) {
        return;
    }
    let cases = row.n_clusters as usize;
    row.decision =
        if cases >= ENOUGH_CLUSTERS { Decision::NoClearEffect } else { Decision::TooLittleEvidence };
    add_reason(
        row,
        &format!("the interval leaves out zero, but among {groups} rows luck does that too often"),
    );
    if let (Some(lift), Some(error), Some(_)) = (row.lift, row.std_error, row.more_cases) {
        row.more_cases = Some(cases_to_add(lift, error * (cases as f64).sqrt(), cases, confidence));
    }
}

/// The cases to add so that, were the lift and spread as seen, the interval would leave zero four
/// times in five. A negligible lift is settled by showing that it is negligible.
pub fn more_cases(lift: f64, interval: Option<&Interval>, cases: usize, confidence: f64) -> i64 {
    if interval.is_some_and(|interval| interval.low > 0.0 || interval.high < 0.0 || is_negligible(interval)) {
        return 0;
    }
    let spread = interval.map_or(ASSUMED_SPREAD, |interval| interval.std_error * (cases as f64).sqrt());
    cases_to_add(lift, spread, cases, confidence)
}

fn cases_to_add(lift: f64, spread: f64, cases: usize, confidence: f64) -> i64 {
    let critical = normal_quantile(0.5 + confidence / 2.0);
    let errors = (critical + normal_quantile(POWER)) * spread / lift.abs().max(NEGLIGIBLE_POINTS);
    // The second term allows for t being wider than the normal distribution.
    let needed = (errors * errors + critical * critical / 2.0).max(FEWEST_DECISIVE_CASES).ceil() as i64;
    (needed.max(FEWEST_CLUSTERS as i64) - cases as i64).max(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn around(lift: f64, std_error: f64) -> Interval {
        let (low, high) = (lift - 2.0 * std_error, lift + 2.0 * std_error);
        Interval { low, high, std_error, freedom: None, p_value: 1.0, method: "" }
    }

    #[test]
    fn an_effect_of_half_a_deviation_needs_the_textbook_34_cases() {
        assert_eq!(more_cases(15.0, Some(&around(15.0, 10.0)), 9, 0.95), 34 - 9);
        assert_eq!(more_cases(30.0, Some(&around(30.0, 10.0)), 9, 0.95), 0);
        assert_eq!(more_cases(0.0, Some(&around(0.0, 1.0)), 9, 0.95), 0);
    }

    #[test]
    fn zero_in_the_interval_means_no_effect_only_after_enough_was_tried() {
        let decision = |lift, error, clusters| decide(&around(lift, error), clusters, ClusterBy::Case).0;
        assert_eq!(decision(10.0, 10.0, 9), Decision::TooLittleEvidence);
        assert_eq!(decision(10.0, 10.0, 10), Decision::NoClearEffect);
        assert_eq!(decision(0.0, 1.0, 4), Decision::NoClearEffect);
        assert_eq!(decision(-30.0, 10.0, 4), Decision::Harms);
    }
}
