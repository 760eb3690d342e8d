//! Whether a table's bare numbers can safely be read as points out of 100.

/// Marks out of 5 or 10 look like very low points.
const LARGEST_RATING: f64 = 10.0;

/// The bare numbers of each arm.
#[derive(Clone, Copy, Default)]
pub struct Range {
    largest: [f64; 2],
    has_fractions: [bool; 2],
}

impl Range {
    pub fn add(&mut self, scores: [Option<f64>; 2]) {
        for (arm, score) in scores.into_iter().enumerate() {
            self.largest[arm] = self.largest[arm].max(score.unwrap_or(0.0));
            self.has_fractions[arm] |= score.is_some_and(|score| score.fract() != 0.0);
        }
    }

    fn largest(&self) -> f64 {
        self.largest[0].max(self.largest[1])
    }

    /// Zeros are the same on any scale.
    pub fn could_be_fractions(&self) -> bool {
        let arm_could = |arm: usize| self.largest[arm] <= 1.0 && self.has_fractions[arm];
        (self.largest() > 0.0 && self.largest() <= 1.0) || arm_could(0) || arm_could(1)
    }

    pub fn could_be_ratings(&self) -> bool {
        self.largest() > 1.0 && self.largest() <= LARGEST_RATING
    }
}
