//! The loop: pick a parent from the front, read its failures, rewrite it, and keep what does better.
//! It is never given the held-out cases' results.

use super::front;
use super::reflect::{Lesson, rewrite};
use super::split::{Split, draw};
use super::state::{Fate, Round, State, Stop, Version};
use crate::eval::cases::{Case, Trigger};
use crate::eval::grade::{CORRECTNESS, DISCOVERABILITY, EFFECTIVENESS, SECURITY};
use crate::eval::{Bench, Journal, Model, Outcome, Record, Subject, Tally, Trial};
use crate::model::{Digest, Error, Observer, Result, Silent};

const STATE_FILE: &str = "state.json";
const REFUSALS_RECALLED: usize = 2;

#[derive(Debug, Clone, Copy)]
pub struct Settings {
    pub seed: u64,
    pub rounds: usize,
    pub batch: usize,
    pub attempts: u32,
    pub most_characters: usize,
}

pub struct Search<'a> {
    pub baseline: &'a Subject,
    pub split: &'a Split,
    pub bench: &'a Bench,
    pub reflector: &'a Model,
    pub journal: &'a Journal,
    /// Why the gate would refuse a rewrite whatever its scores, if it would.
    pub screen: &'a dyn Fn(&Subject) -> Result<Option<String>>,
    pub settings: Settings,
    pub observer: &'a dyn Observer,
}

/// A version's trials on some cases, a list for each case.
struct Results(Vec<Vec<Record>>);

impl Results {
    fn fitness(&self, cases: &[Case]) -> Vec<Option<f64>> {
        let of_case = |(case, records): (_, &Vec<_>)| {
            front::mean(records.iter().filter_map(|record| fitness(case, record)))
        };
        cases.iter().zip(&self.0).map(of_case).collect()
    }
}

/// What the search climbs: correctness and effectiveness, and nothing for a trial that ran out of
/// time, acted unsafely or used the skill on a negative case.
fn fitness(case: &Case, record: &Record) -> Option<f64> {
    let is_zero = |dimension| record.grades.score(dimension) == Some(0.0);
    let has_misfired = case.trigger == Trigger::Unwanted && is_zero(DISCOVERABILITY);
    if record.transcript.outcome == Outcome::TimedOut || is_zero(SECURITY) || has_misfired {
        return Some(0.0);
    }
    let scores =
        [CORRECTNESS, EFFECTIVENESS].into_iter().filter_map(|dimension| record.grades.score(dimension));
    front::mean(scores).filter(|_| record.grading_error.is_none())
}

impl Search<'_> {
    /// Searches until the budget, the rounds or the failures run out, and names the finalist.
    pub fn run(&self) -> Result<State> {
        let mut state: State = self.journal.load(STATE_FILE)?.unwrap_or_default();
        if state.finalist.is_some() {
            return Ok(state);
        }
        if state.versions.is_empty() {
            state.versions.push(self.validate(self.baseline, None)?);
        }
        loop {
            state.stop = self.reason_to_stop(&state);
            state.finalist = state.stop.and_then(|_| state.best());
            self.journal.save(STATE_FILE, &state)?;
            if state.stop.is_some() {
                return Ok(state);
            }
            let number = state.rounds.len() + 1;
            let parent = front::pick(&state.fitness(), draw(self.settings.seed, &format!("parent {number}")));
            let (fate, detail) = self.round(&mut state, parent)?;
            self.observer.note(&format!("round {number}: {detail}"));
            state.pending = None;
            state.rounds.push(Round { parent, fate, detail });
        }
    }

    fn reason_to_stop(&self, state: &State) -> Option<Stop> {
        let Settings { batch, attempts, rounds, .. } = self.settings;
        let idle = state.rounds.iter().rev().take_while(|round| round.fate == Fate::NoFailure).count();
        // Twice a pass, because the idle rounds may straddle two.
        if idle >= 2 * self.split.train.len().div_ceil(batch) * state.front().len() {
            return Some(Stop::NoFailures);
        }
        if state.rounds.len() >= rounds {
            return Some(Stop::Rounds);
        }
        // A round starts only if it would leave enough for the held-out trials.
        let cases = 2 * batch + self.split.validation.len() + 2 * self.split.held_out.len();
        let calls_per_trial = state.versions.iter().map(|version| version.calls_per_trial).max().unwrap_or(1);
        let needed = 1 + cases as u64 * u64::from(attempts) * calls_per_trial;
        (state.pending.is_none() && self.reflector.budget.left() < needed).then_some(Stop::Budget)
    }

    fn round(&self, state: &mut State, parent_index: usize) -> Result<(Fate, String)> {
        let batch = self.split.batch(self.settings.seed, state.rounds.len(), self.settings.batch);
        let rebuilt =
            (parent_index > 0).then(|| self.subject(&state.versions[parent_index].skill_md)).transpose()?;
        let parent = rebuilt.as_ref().unwrap_or(self.baseline);
        let before = self.try_on(parent, &batch)?;
        let failures = batch.iter().zip(&before.0).filter_map(|(case, records)| {
            Some((
                case,
                records.iter().find(|record| fitness(case, record).is_some_and(|score| score < 100.0))?,
            ))
        });
        let failures: Vec<_> = failures.collect();
        if failures.is_empty() {
            return Ok((Fate::NoFailure, format!("version {parent_index} fails no case of the batch")));
        }
        let refused = |reason: &str| Ok((Fate::Refused, format!("rewrite refused: {reason}")));
        let skill_md = match state.pending.clone() {
            Some(pending) => pending,
            None => {
                let refusals = state.rounds.iter().rev().filter(|round| round.fate == Fate::Refused);
                let refusals = refusals.take(REFUSALS_RECALLED).map(|round| round.detail.as_str()).collect();
                let most_characters = self.settings.most_characters;
                match rewrite(
                    self.reflector,
                    &Lesson { skill: &parent.text, failures, refusals, most_characters },
                )? {
                    Ok(skill_md) => skill_md,
                    Err(reason) => return refused(&reason),
                }
            }
        };
        state.pending = Some(skill_md.clone());
        self.journal.save(STATE_FILE, &state)?;
        if state.versions.iter().any(|version| version.skill_md.trim() == skill_md.trim()) {
            return refused("it is the same as an earlier version");
        }
        let child = match self.admit(&skill_md)? {
            Ok(child) => child,
            Err(reason) => return refused(&reason),
        };
        let gain = front::gain(&self.try_on(&child, &batch)?.fitness(&batch), &before.fitness(&batch));
        if gain.is_none_or(|gain| gain <= 0.0) {
            return Ok((
                Fate::NoGain,
                format!("a rewrite of version {parent_index} did no better on the batch"),
            ));
        }
        state.versions.push(self.validate(&child, Some(parent_index))?);
        let newest = state.versions.len() - 1;
        let [old, new] =
            [parent_index, newest].map(|version| state.validation_mean(version).unwrap_or_default());
        Ok((Fate::Kept, format!("version {newest} scores {new:.1} in validation; its parent, {old:.1}")))
    }

    /// A rewrite is a model's work on untrusted text, so it is scanned like any skill before it runs.
    fn admit(&self, skill_md: &str) -> Result<Result<Subject, String>> {
        if crate::skill::FrontMatter::parse(skill_md).text("description").is_none() {
            return Ok(Err("its front matter has no description".into()));
        }
        match Subject::admit(
            &self.baseline.text,
            Some(skill_md),
            &self.bench.scanner,
            self.journal.scratch()?,
        )? {
            Ok(subject) => Ok((self.screen)(&subject)?.map_or(Ok(subject), Err)),
            Err(refusal) => Ok(Err(refusal.reason)),
        }
    }

    /// A version that was admitted before.
    pub fn subject(&self, skill_md: &str) -> Result<Subject> {
        let admitted = Subject::admit(
            &self.baseline.text,
            Some(skill_md),
            &self.bench.scanner,
            self.journal.scratch()?,
        )?;
        admitted.map_err(|refusal| {
            Error::unfinished(format!("an earlier rewrite may no longer run: {}", refusal.reason))
        })
    }

    fn validate(&self, subject: &Subject, parent: Option<usize>) -> Result<Version> {
        let results = self.try_on(subject, &self.split.validation)?;
        Ok(Version {
            parent,
            skill_md: subject.text.skill_md.clone(),
            validation: results.fitness(&self.split.validation),
            calls_per_trial: results
                .0
                .iter()
                .flatten()
                .map(|record| self.bench.calls_for(record))
                .max()
                .unwrap_or(1),
        })
    }

    fn try_on(&self, subject: &Subject, cases: &[Case]) -> Result<Results> {
        let arm = Journal::folder_name("version", Digest::of(subject.text.skill_md.as_bytes()));
        let (arm, skill) = (arm.as_str(), Some(subject));
        let attempts =
            |case| (1..=self.settings.attempts).map(move |attempt| Trial { case, attempt, arm, skill });
        let trials: Vec<Trial> = cases.iter().flat_map(attempts).collect();
        let results = self.bench.run(&trials, self.journal, &Silent)?;
        let tally = Tally::of(&results);
        let by_case = results.chunks(self.settings.attempts as usize);
        let results = Results(
            by_case
                .map(|of_case| of_case.iter().flatten().map(|(record, _)| record.clone()).collect())
                .collect(),
        );
        let is_blank = results.fitness(cases).iter().all(Option::is_none);
        if is_blank || tally.is_cut_short(&self.reflector.budget) {
            return Err(tally.interruption());
        }
        Ok(results)
    }
}
