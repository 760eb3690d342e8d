//! Times the stages of a night, and keeps one that fails from stopping the rest.

use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};

use crate::model::{Error, Observer, Result, labels};

labels! {
    pub enum Stage {
        Sync = "sync",
        Scan = "scan",
        Dedupe = "dedupe",
        Lift = "lift",
        Review = "review",
        Diff = "diff",
        Alarms = "alarms",
        Webhook = "webhook",
        Report = "report",
        Prune = "prune",
    }
}

#[derive(serde::Serialize)]
pub struct Timing {
    pub stage: Stage,
    pub seconds: f64,
    /// Of this process alone: git's is not counted.
    pub cpu_seconds: f64,
    pub finished: bool,
}

pub struct Stages<'a> {
    observer: &'a dyn Observer,
    timings: Vec<Timing>,
}

fn cpu_time() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap_or_default()
}

impl<'a> Stages<'a> {
    pub fn new(observer: &'a dyn Observer) -> Self {
        Self { observer, timings: Vec::new() }
    }

    /// Runs a stage that the others depend on. If it has run before, the times add up.
    pub fn require<T>(&mut self, stage: Stage, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let (started, cpu_before) = (Instant::now(), cpu_time());
        let result = work();
        let (seconds, cpu_seconds) =
            (started.elapsed().as_secs_f64(), (cpu_time() - cpu_before).as_secs_f64());
        let mut timing = Timing { stage, seconds, cpu_seconds, finished: result.is_ok() };
        if let Some(place) = self.timings.iter().position(|earlier| earlier.stage == stage) {
            let earlier = self.timings.remove(place);
            timing.seconds += earlier.seconds;
            timing.cpu_seconds += earlier.cpu_seconds;
        }
        self.timings.push(timing);
        result.inspect(|_| self.observer.note(&format!("{stage} took {seconds:.1} s")))
    }

    /// Runs a stage, if it is wanted. Its failure is a warning, and the night is unfinished.
    pub fn attempt<T>(
        &mut self,
        is_wanted: bool,
        stage: Stage,
        work: impl FnOnce() -> Result<T>,
    ) -> Option<T> {
        is_wanted.then(|| self.require(stage, work))?.inspect_err(|error| self.fail(stage, error)).ok()
    }

    pub fn fail(&mut self, stage: Stage, error: &Error) {
        self.observer.warn(&format!("{stage} failed: {error}"));
        self.timings
            .iter_mut()
            .filter(|timing| timing.stage == stage)
            .for_each(|timing| timing.finished = false);
    }

    pub fn all_finished(&self) -> bool {
        self.timings.iter().all(|timing| timing.finished)
    }

    pub fn into_timings(self) -> Vec<Timing> {
        self.timings
    }
}
