//! The scale of a forest plot.

use crate::model::LiftRow;

const STEPS: [f64; 6] = [1.0, 2.0, 5.0, 10.0, 20.0, 25.0];
const MOST_STEPS: f64 = 7.0;

/// Round ends that take in zero and every interval.
pub struct Axis {
    pub low: f64,
    pub high: f64,
    step: f64,
}

impl Axis {
    pub fn of(rows: &[LiftRow]) -> Self {
        let points = || rows.iter().flat_map(|row| [row.lift, row.ci_low, row.ci_high]).flatten();
        let (least, most) =
            (points().fold(-0.5, f64::min).max(-100.0), points().fold(0.5, f64::max).min(100.0));
        let step = STEPS.into_iter().find(|step| (most - least) / step <= MOST_STEPS).unwrap_or(50.0);
        Self { low: (least / step).floor() * step, high: (most / step).ceil() * step, step }
    }

    /// From 0 at the left end to 1 at the right.
    pub fn share(&self, points: f64) -> f64 {
        ((points - self.low) / (self.high - self.low)).clamp(0.0, 1.0)
    }

    pub fn ticks(&self) -> impl Iterator<Item = f64> {
        (0..).map(|steps| self.low + self.step * f64::from(steps)).take_while(|tick| *tick <= self.high)
    }
}
