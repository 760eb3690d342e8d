//! Attempts average within a case, and the case pairs across the two arms.

use super::observations::Observation;
use crate::lift::Settings;

/// A running mean that passes over NaN.
#[derive(Clone, Copy, Default)]
pub struct Mean {
    sum: f64,
    count: u64,
}

impl Mean {
    pub fn add(&mut self, value: f64) {
        if value.is_finite() {
            self.sum += value;
            self.count += 1;
        }
    }

    pub fn value(self) -> Option<f64> {
        (self.count > 0).then(|| self.sum / self.count as f64)
    }
}

#[derive(Default)]
pub struct Arm {
    scores: Mean,
    passes: u64,
    /// Whether any score lies between a plain fail and a plain pass.
    is_graded: bool,
}

impl Arm {
    fn add(&mut self, score: f64, settings: &Settings) {
        self.scores.add(score);
        self.passes += u64::from(score >= settings.pass_threshold);
        self.is_graded |= score > 0.0 && score < 100.0;
    }

    /// The chance that `k` of the attempts, drawn without replacement, hold a pass. 0 to 100.
    pub fn pass_at(&self, k: Option<u32>) -> f64 {
        let (attempts, fails) = (self.scores.count, self.scores.count - self.passes);
        let draws = k.map_or(attempts, u64::from).min(attempts);
        let all_fail = match () {
            () if draws > fails => 0.0,
            () if self.passes == 0 => 1.0,
            () => (0..draws).map(|drawn| (fails - drawn) as f64 / (attempts - drawn) as f64).product(),
        };
        100.0 * (1.0 - all_fail)
    }
}

/// One case of one skill under one agent, model and dimension.
#[derive(Default)]
pub struct Pair {
    pub baseline: Arm,
    pub with_skill: Arm,
    pub tokens_change: Mean,
    pub seconds_change: Mean,
}

impl Pair {
    pub fn of(attempts: &[Observation], settings: &Settings) -> Self {
        let mut pair = Self::default();
        for attempt in attempts {
            pair.baseline.add(attempt.baseline, settings);
            pair.with_skill.add(attempt.with_skill, settings);
            // A trial that failed early would look cheap.
            if attempt.baseline.is_finite() && attempt.with_skill.is_finite() {
                pair.tokens_change.add(attempt.tokens_change.into());
                pair.seconds_change.add(attempt.seconds_change.into());
            }
        }
        pair
    }

    /// The mean without the skill and with it. `None` if an arm has no score.
    pub fn means(&self) -> Option<(f64, f64)> {
        self.baseline.scores.value().zip(self.with_skill.scores.value())
    }

    pub fn is_graded(&self) -> bool {
        self.baseline.is_graded || self.with_skill.is_graded
    }

    pub fn attempts(&self) -> u64 {
        self.baseline.scores.count.max(self.with_skill.scores.count)
    }
}
