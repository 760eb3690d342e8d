//! The time that each stage of `dedupe` takes.

use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};

use crate::model::StageTime;

pub struct Stopwatch {
    since: (Instant, Duration),
    pub stages: Vec<StageTime>,
}

fn now() -> (Instant, Duration) {
    (Instant::now(), clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap_or_default())
}

impl Stopwatch {
    pub fn start() -> Self {
        Self { since: now(), stages: Vec::new() }
    }

    pub fn lap(&mut self, stage: &'static str) {
        let (wall, cpu) = std::mem::replace(&mut self.since, now());
        let [seconds, cpu_seconds] =
            [self.since.0 - wall, self.since.1 - cpu].map(|time| time.as_millis() as f64 / 1000.0);
        self.stages.push(StageTime { stage, seconds, cpu_seconds });
    }
}
