//! How often noise gets through. `cargo test simulation -- --nocapture` prints the figures.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use super::{HeldOut, Outcome, check_lift};
use crate::model::ScoreRow;

const CANDIDATES: u64 = 1000;

/// The percentages of candidates that the gate passes, and that any gain above zero would.
fn passed(cases: usize, chances: (f64, f64)) -> (f64, f64) {
    let judge = |seed: u64| {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut score = |chance| Some(if random.random_bool(chance) { 100.0 } else { 0.0 });
        let case =
            |_| ScoreRow { baseline: score(chances.0), with_skill: score(chances.1), ..ScoreRow::default() };
        let scores: Vec<ScoreRow> = (0..cases).map(case).collect();
        let lift = HeldOut { scores: &scores, ..HeldOut::default() }.weigh(None, "").unwrap();
        (check_lift(&lift).status == Outcome::Passed, lift.dimensions[0].lift.unwrap() > 0.0)
    };
    let (gate, any_gain): (Vec<bool>, Vec<bool>) = (0..CANDIDATES).into_par_iter().map(judge).unzip();
    let percent =
        |passes: Vec<bool>| 100.0 * passes.iter().filter(|it| **it).count() as f64 / CANDIDATES as f64;
    let (gate, any_gain) = (percent(gate), percent(any_gain));
    println!("{cases} cases at {chances:?}: the gate passes {gate:.1}%, any gain {any_gain:.1}%");
    (gate, any_gain)
}

#[test]
fn at_most_5_in_100_pass_that_are_no_better() {
    for (cases, chances) in [(5, (0.5, 0.5)), (20, (0.5, 0.5)), (100, (0.5, 0.5)), (100, (0.9, 0.9))] {
        let (gate, any_gain) = passed(cases, chances);
        assert!(gate <= 5.0 && any_gain > 30.0, "{cases} cases at {chances:?}: {gate} {any_gain}");
    }
}

#[test]
fn at_least_80_in_100_pass_that_are_25_points_better_on_100_cases() {
    // Scores around a half are the noisiest.
    let (gate, _) = passed(100, (0.375, 0.625));
    assert!(gate >= 80.0, "{gate}");
    assert!(passed(20, (0.375, 0.625)).0 < 50.0, "twenty cases are too few, as the docs say");
}
