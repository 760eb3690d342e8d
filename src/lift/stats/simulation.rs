//! Seeded simulations with a known lift. `cargo test simulation -- --nocapture` prints the figures.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::summarise_rows;
use crate::lift::{Method, Settings};
use crate::model::{Decision, LiftRow, ScoreRow};

/// Pass/fail scores. Each replicate is a dimension of its own, so one call summarises them all.
struct Trials {
    random: Xoshiro256PlusPlus,
    scores: Vec<ScoreRow>,
}

impl Trials {
    fn seeded(seed: u64) -> Self {
        Self { random: Xoshiro256PlusPlus::seed_from_u64(seed), scores: Vec::new() }
    }

    fn add_skill(&mut self, replicate: usize, skill: usize, cases: usize, chances: (f64, f64)) {
        for _ in 0..cases {
            let mut score = |chance| Some(if self.random.random_bool(chance) { 100.0 } else { 0.0 });
            self.scores.push(ScoreRow {
                skill: skill.to_string(),
                dimension: replicate.to_string(),
                baseline: score(chances.0),
                with_skill: score(chances.1),
                ..ScoreRow::default()
            });
        }
    }

    fn summary(&self, settings: &Settings) -> Vec<LiftRow> {
        summarise_rows(&self.scores, settings).unwrap()
    }
}

fn percent(rows: &[LiftRow], holds: impl Fn(&LiftRow) -> bool) -> f64 {
    100.0 * rows.iter().filter(|row| holds(row)).count() as f64 / rows.len() as f64
}

fn coverage(rows: &[LiftRow], lift: f64) -> f64 {
    percent(rows, |row| row.ci_low.unwrap() <= lift && lift <= row.ci_high.unwrap())
}

/// Skills of 1 to 30 cases, most of them small, whose own lifts lie from -20 to +60 points.
fn registries(skills: usize, replicates: usize) -> Trials {
    let mut trials = Trials::seeded(skills as u64);
    for replicate in 0..replicates {
        for skill in 0..skills {
            let cases = 1 + (30.0 * trials.random.random::<f64>().powi(6)) as usize;
            let baseline = trials.random.random_range(0.2..0.4);
            let lift = trials.random.random_range(-0.2..0.6);
            trials.add_skill(replicate, skill, cases, (baseline, baseline + lift));
        }
    }
    trials
}

#[test]
fn unequal_clusters_are_covered_92_to_97_times_in_100() {
    for (skills, replicates) in [(30, 2000), (100, 1000)] {
        let trials = registries(skills, replicates);
        let covered = |method| coverage(&trials.summary(&Settings { method, ..Settings::default() }), 20.0);
        let (cr2, cr1) = (covered(Method::Cr2), covered(Method::Cr1));
        println!("{skills} skills: cr2 covers {cr2:.1}%, cr1 {cr1:.1}%");
        assert!((92.0..=97.0).contains(&cr2), "{skills} skills: {cr2}");
        assert!(cr1 < cr2);
    }
}

#[test]
fn the_bootstrap_holds_its_level_too() {
    let settings = Settings { method: Method::Bootstrap, resamples: 200, ..Settings::default() };
    let covered = coverage(&registries(30, 1000).summary(&settings), 20.0);
    println!("30 skills: the bootstrap covers {covered:.1}%");
    assert!((92.0..=97.0).contains(&covered), "{covered}");
}

fn one_skill(cases: usize, chances: (f64, f64), replicates: usize) -> Vec<LiftRow> {
    let mut trials = Trials::seeded(cases as u64);
    (0..replicates).for_each(|replicate| trials.add_skill(replicate, 0, cases, chances));
    trials.summary(&Settings::default())
}

#[test]
fn one_skill_with_few_cases_is_covered_at_least_92_times_in_100() {
    let mut least = 100.0_f64;
    for cases in 4..=10 {
        for chances in [(0.5, 0.5), (0.4, 0.6), (0.25, 0.75), (0.1, 0.9), (0.0, 0.5), (0.8, 1.0), (0.7, 0.4)]
        {
            let covered = coverage(&one_skill(cases, chances, 500), 100.0 * (chances.1 - chances.0));
            assert!(covered >= 92.0, "{cases} cases at {chances:?}: {covered}");
            least = least.min(covered);
        }
    }
    println!("one skill, 4 to 10 cases: covers at least {least:.1}%");
}

#[test]
fn one_skill_with_many_cases_is_covered_92_to_97_times_in_100() {
    let covered = coverage(&one_skill(30, (0.4, 0.6), 2000), 20.0);
    println!("one skill, 30 cases: covers {covered:.1}%");
    assert!((92.0..=97.0).contains(&covered), "{covered}");
}

#[test]
fn fifty_points_on_twenty_cases_is_called_a_help_80_times_in_100() {
    for chances in [(0.25, 0.75), (0.1, 0.6), (0.5, 1.0)] {
        let helps = percent(&one_skill(20, chances, 2000), |row| row.decision == Decision::Helps);
        println!("20 cases at {chances:?}: helps {helps:.1}%");
        assert!(helps >= 80.0, "{chances:?}: {helps}");
    }
}

#[test]
fn rankings_control_false_discoveries_and_shrinking_cuts_the_error() {
    let true_lift = |skill: usize| if skill.is_multiple_of(10) { 0.5 } else { 0.0 };
    let mut trials = Trials::seeded(1);
    for replicate in 0..20 {
        (0..200).for_each(|skill| trials.add_skill(replicate, skill, 40, (0.3, 0.3 + true_lift(skill))));
    }
    let rows = trials.summary(&Settings::by_skill());
    let truth = |row: &LiftRow| 100.0 * true_lift(row.skill.as_ref().unwrap().parse().unwrap());
    let false_among = |is_claim: fn(&LiftRow) -> bool| {
        let claims: Vec<LiftRow> = rows.iter().filter(|row| is_claim(row)).cloned().collect();
        assert!(claims.len() > 300);
        percent(&claims, |row| truth(row) == 0.0)
    };
    let alone = false_among(|row| row.ci_low.unwrap() > 0.0 || row.ci_high.unwrap() < 0.0);
    let controlled = false_among(|row| matches!(row.decision, Decision::Helps | Decision::Harms));
    let error = |estimate: fn(&LiftRow) -> Option<f64>| {
        let squares: f64 = rows.iter().map(|row| (estimate(row).unwrap() - truth(row)).powi(2)).sum();
        (squares / rows.len() as f64).sqrt()
    };
    let (raw, shrunk) = (error(|row| row.lift), error(|row| row.shrunk_lift));
    println!(
        "false claims: {alone:.1}% by interval, {controlled:.1}% by decision; error {raw:.1} raw, {shrunk:.1} shrunk"
    );
    // 5%, and two standard errors of this simulation.
    assert!(controlled <= 7.2 && alone > 20.0, "{controlled} {alone}");
    assert!(shrunk < raw);
}
