//! Each case in two arms, and the score rows that pair them.

use std::collections::{BTreeMap, BTreeSet};

use super::cases::Case;
use super::grade::DIMENSIONS;
use super::{Bench, Budget, Journal, Outcome, Record, Subject, Trial};
use crate::model::{Error, Granularity, Observer, Result, ScoreRow};
use crate::report::style::counted;

const MOST_CAUSES: usize = 5;

pub struct Pairing<'a> {
    /// The arm's name in the journal, and the skill that it has, if any.
    pub baseline: (&'a str, Option<&'a Subject>),
    pub with_skill: (&'a str, &'a Subject),
    pub cases: &'a [Case],
    pub attempts: u32,
}

#[derive(Debug, Default, serde::Serialize)]
pub struct Tally {
    pub trials: usize,
    pub completed: usize,
    pub timed_out: usize,
    pub failed: usize,
    /// Left for later, because the trials before them kept failing.
    pub not_started: usize,
    /// Completed, but with no score from their grader or judge.
    pub ungraded: usize,
    /// Finished before this start, and not run again.
    pub resumed: usize,
    /// Each cause of a missing score, and how often it struck.
    pub errors: BTreeMap<String, usize>,
}

impl Tally {
    pub fn of(results: &[Option<(Record, bool)>]) -> Self {
        let mut tally = Self { trials: results.len(), ..Self::default() };
        for result in results {
            let Some((record, is_resumed)) = result else {
                tally.not_started += 1;
                continue;
            };
            *match record.transcript.outcome {
                Outcome::Completed => &mut tally.completed,
                Outcome::TimedOut => &mut tally.timed_out,
                Outcome::Failed => &mut tally.failed,
            } += 1;
            tally.resumed += usize::from(*is_resumed);
            tally.ungraded += usize::from(record.grading_error.is_some());
            if let Some(error) = record.transcript.error.as_ref().or(record.grading_error.as_ref()) {
                *tally.errors.entry(crate::text::shorten(error, 400).into_owned()).or_default() += 1;
            }
        }
        tally
    }

    pub fn warn_of_errors(&self, observer: &dyn Observer) {
        let mut causes: Vec<_> = self.errors.iter().collect();
        causes.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
        for (cause, count) in causes.into_iter().take(MOST_CAUSES) {
            observer.warn(&format!("{}: {cause}", counted(*count as u64, "trial")));
        }
    }

    pub fn is_whole(&self) -> bool {
        self.completed == self.trials && self.ungraded == 0
    }

    /// Whether scores are missing only because the agent went down or the budget ran out.
    pub fn is_cut_short(&self, budget: &Budget) -> bool {
        self.not_started > 0 || budget.left() == 0 && self.failed + self.ungraded > 0
    }

    /// The error to stop with, naming the commonest cause.
    pub fn interruption(&self) -> Error {
        let commonest = self.errors.iter().max_by_key(|(_, count)| **count);
        let cause = commonest.map_or("no trial got a score", |(cause, _)| cause);
        Error::unfinished(format!("{cause}; once that is mended, the same command resumes"))
    }
}

/// Runs both arms of every case. A pair's two trials start together and take turns to go first, and
/// all first attempts come before any second, so drift in the model falls on both arms alike.
pub fn run_paired(
    bench: &Bench,
    pairing: &Pairing,
    journal: &Journal,
    observer: &dyn Observer,
) -> Result<(Vec<ScoreRow>, Tally)> {
    let (skill_arm, skill) = pairing.with_skill;
    let mut trials = Vec::new();
    for attempt in 1..=pairing.attempts {
        for (index, case) in pairing.cases.iter().enumerate() {
            let mut arms = [pairing.baseline, (skill_arm, Some(skill))];
            arms.rotate_left((index + attempt as usize + 1) % 2);
            trials.extend(arms.map(|(arm, skill)| Trial { case, attempt, arm, skill }));
        }
    }
    observer.begin("trials", trials.len() as u64);
    let results = bench.run(&trials, journal, observer);
    observer.end();
    let results = results?;

    let records = || results.iter().flatten().map(|(record, _)| record);
    let scored = records().flat_map(|record| record.grades.scores.keys().map(String::as_str));
    let dimensions: BTreeSet<&str> = DIMENSIONS.into_iter().chain(scored).collect();
    let reported_model = || records().find_map(|record| record.transcript.model.as_deref());
    let shared = ScoreRow {
        evaluation_id: journal.evaluation_id().into(),
        granularity: Granularity::Trial,
        skill: skill.text.name.clone(),
        skill_digest: Some(skill.digest.clone()),
        agent: Some(bench.agent.name().into()),
        model: bench.agent.model().or_else(reported_model).map(str::to_owned),
        evaluated_at: Some(journal.started_at()),
        ..ScoreRow::default()
    };
    let mut rows = Vec::new();
    for (pair, results) in trials.chunks(2).zip(results.chunks(2)) {
        let completed = |arm: &str| {
            let mut records = results.iter().flatten().map(|(record, _)| record);
            records.find(|record| record.arm == arm && record.transcript.outcome == Outcome::Completed)
        };
        let (without, with) = (completed(pairing.baseline.0), completed(skill_arm));
        rows.extend(dimensions.iter().map(|&dimension| ScoreRow {
            dimension: dimension.into(),
            case_id: Some(pair[0].case.id.clone()),
            attempt: Some(pair[0].attempt.into()),
            baseline: without.and_then(|record| record.grades.score(dimension)),
            with_skill: with.and_then(|record| record.grades.score(dimension)),
            baseline_tokens: without.and_then(|record| record.transcript.tokens),
            with_skill_tokens: with.and_then(|record| record.transcript.tokens),
            baseline_seconds: without.map(|record| record.seconds),
            with_skill_seconds: with.map(|record| record.seconds),
            ..shared.clone()
        }));
    }
    Ok((rows, Tally::of(&results)))
}
