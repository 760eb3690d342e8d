//! Runs and grades trials, several at a time, and never one that is already on record.

use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use super::agent::{Agent, Task};
use super::cases::Case;
use super::grade::{self, Grades};
use super::sandbox::{Place, Room, Sandbox};
use super::{Journal, Model, Outcome, Record, Step, Subject, Transcript};
use crate::disk::copy_tree;
use crate::model::{AtPath, Digest, Observer, Result};
use crate::scan::Scanner;
use crate::text::{redact, shorten};

const INPUT_DIR: &str = "input";
/// When this many trials in a row fail, the agent or its endpoint is down, and the rest can wait.
const MOST_FAILURES_IN_A_ROW: usize = 6;
const LONGEST_KEPT_TEXT: usize = 50_000;

/// Everything that is the same for all the trials of a run.
pub struct Bench {
    pub agent: Agent,
    pub sandbox: Sandbox,
    pub scanner: Scanner,
    pub judge: Option<Model>,
    /// Whether correctness is the answer holding `expected_output` word for word.
    pub match_expected: bool,
    /// Variables that the agent's programs get.
    pub env: Vec<(String, String)>,
    /// Values that must reach no file and no model.
    pub secrets: Vec<String>,
    pub network: bool,
    pub time_limit: Duration,
    pub jobs: usize,
}

pub struct Trial<'a> {
    pub case: &'a Case,
    pub attempt: u32,
    /// Names the version of the skill, or its absence, in the journal.
    pub arm: &'a str,
    pub skill: Option<&'a Subject>,
}

impl Trial<'_> {
    /// Never true in the baseline arm, whatever a step's text looks like.
    pub fn is_loaded_by(&self, step: &Step) -> bool {
        self.skill.is_some_and(|skill| step.loads_skill(&skill.text.name))
    }
}

impl Bench {
    /// A digest of what could change a result. Attempts and time limits are left out, so that a
    /// run can be extended.
    pub fn fingerprint(&self, skill_digest: &str, cases: &[Case], more: &str) -> Result<Digest> {
        let judge = self.judge.as_ref().map(|judge| &judge.name);
        let mut hasher = blake3::Hasher::new();
        let agent = self.agent.identity();
        hasher.update(
            format!("{skill_digest} {agent} {judge:?} {} {} {more}", self.match_expected, self.network)
                .as_bytes(),
        );
        let mut files: Vec<_> = cases.iter().flat_map(Case::files).map(std::path::PathBuf::from).collect();
        files.sort();
        files.dedup();
        while let Some(path) = files.pop() {
            let kind = fs::symlink_metadata(&path).at_input(&path)?;
            if kind.is_dir() {
                let mut entries: Vec<_> =
                    fs::read_dir(&path).at_input(&path)?.flatten().map(|entry| entry.path()).collect();
                entries.sort();
                files.extend(entries);
            } else if kind.is_file() {
                hasher.update(path.file_name().unwrap_or_default().as_encoded_bytes());
                hasher.update_reader(fs::File::open(&path).at_input(&path)?).at_input(&path)?;
            }
        }
        for case in cases {
            hasher.update(case.entry.to_string().as_bytes());
        }
        Ok(hasher.finalize().into())
    }

    /// Whether anything here can say how well the case was done.
    pub fn can_grade(&self, case: &Case) -> bool {
        let (has_judge, judged) = (self.judge.is_some(), case.judged_assertions().len());
        case.grader.is_some()
            || case.assertions.len() > if has_judge { 0 } else { judged }
            || case.expected_output.is_some() && (has_judge || self.match_expected)
    }

    /// About how many calls a trial like this one takes from the budget.
    pub fn calls_for(&self, record: &Record) -> u64 {
        let turns =
            if matches!(self.agent, Agent::Builtin(_)) { record.transcript.each_step().count() } else { 0 };
        turns as u64 + 1 + u64::from(self.judge.is_some())
    }

    /// Starts the trials in order. Each result says whether it was on record already; a trial that
    /// was not reached, because the ones before it kept failing, has none.
    pub fn run(
        &self,
        trials: &[Trial],
        journal: &Journal,
        observer: &dyn Observer,
    ) -> Result<Vec<Option<(Record, bool)>>> {
        let (next, failures) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let work = || -> Result<Vec<_>> {
            let mut done = Vec::new();
            loop {
                let index = next.fetch_add(1, Ordering::SeqCst);
                let Some(trial) = trials.get(index) else { return Ok(done) };
                let result = self.resume_or_run(trial, journal, &failures);
                done.push((index, result.inspect_err(|_| next.store(trials.len(), Ordering::SeqCst))?));
                observer.advance(1);
            }
        };
        // Threads of their own: they mostly wait, and the scanner needs rayon's.
        let mut results = std::thread::scope(|scope| {
            let start = |_| std::thread::Builder::new().stack_size(16 << 20).spawn_scoped(scope, work);
            let workers: Vec<_> = (0..self.jobs.min(trials.len())).map(start).collect();
            let results = workers.into_iter().map(|worker| {
                worker.at(journal.dir())?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            });
            results.collect::<Result<Vec<_>>>()
        })?
        .concat();
        results.sort_by_key(|(index, _)| *index);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }

    fn resume_or_run(
        &self,
        trial: &Trial,
        journal: &Journal,
        failures: &AtomicUsize,
    ) -> Result<Option<(Record, bool)>> {
        let file = Journal::trial_file(&trial.case.id, trial.arm, trial.attempt);
        let earlier = journal.load::<Record>(&file)?;
        let is_down = failures.load(Ordering::SeqCst) >= MOST_FAILURES_IN_A_ROW;
        // Trying a time-out again under the same limit would keep only the lucky runs.
        let stands = |record: &Record| match record.transcript.outcome {
            Outcome::Completed => true,
            Outcome::TimedOut => record.time_limit >= self.time_limit.as_secs_f64(),
            Outcome::Failed => false,
        };
        // A trial that failed before does not count again, or a few bad cases would block the rest.
        let is_first_try = earlier.is_none();
        let (mut record, is_resumed) = match earlier.filter(stands) {
            Some(record) => (record, true),
            None if is_down => return Ok(None),
            None => (self.run_one(trial, journal)?, false),
        };
        if !is_resumed {
            self.keep(&record, &file, journal)?;
            match record.transcript.outcome {
                Outcome::Failed => drop(failures.fetch_add(is_first_try.into(), Ordering::SeqCst)),
                _ => failures.store(0, Ordering::SeqCst),
            }
        }
        if let Some(judge) = self.judge.as_ref().filter(|_| record.awaits_judge) {
            let judged = grade::ask_judge(judge, trial, &record.transcript, &mut record.grades);
            record.awaits_judge = judged.is_err();
            record.grading_error = judged.err().map(|error| format!("the judge failed: {error}"));
            if !record.awaits_judge {
                record.grades.count_checks();
            }
            self.keep(&record, &file, journal)?;
        }
        Ok(Some((self.redacted(&record), is_resumed)))
    }

    fn run_one(&self, trial: &Trial, journal: &Journal) -> Result<Record> {
        let room = Room::new(&self.sandbox, journal.scratch()?)?;
        let prompt = self.furnish(&room, trial)?;
        let (env, network, time) = (&self.env, self.network, self.time_limit);
        let started = Instant::now();
        let mut transcript =
            self.agent.perform(&Task { prompt: &prompt, skill: trial.skill, env, network, time }, &room)?;
        let seconds = started.elapsed().as_millis() as f64 / 1000.0;
        let before = transcript.clone();
        transcript.rewrite(&|text| self.hide_secrets(text));
        let has_shown_key = transcript != before;

        let mut record = Record {
            case_id: trial.case.id.clone(),
            arm: trial.arm.into(),
            attempt: trial.attempt,
            seconds,
            time_limit: time.as_secs_f64(),
            transcript,
            grades: Grades::default(),
            awaits_judge: false,
            grading_error: None,
        };
        if record.transcript.outcome != Outcome::Completed {
            return Ok(record);
        }
        record.grades = self.grade_by_rule(trial, &record.transcript, has_shown_key, journal)?;
        if let Some(grader) = &trial.case.grader {
            let work = (self.agent.name(), &record.transcript);
            let graded = grade::run_grader(grader, trial.case, work, &room, time, &mut record.grades);
            record.grading_error = graded.err().map(|error| error.to_string());
        }
        // Another grader must not stand in for a script that failed: the arms would be scored differently.
        if record.grading_error.is_some() {
            record.grades.scores.remove(grade::CORRECTNESS);
        } else if self.judge.is_some() {
            record.awaits_judge = true;
        } else {
            record.grades.count_checks();
        }
        Ok(record)
    }

    /// Puts the skill and the case's inputs in place, and returns the prompt.
    fn furnish(&self, room: &Room, trial: &Trial) -> Result<String> {
        let skills_dir = room.host(Place::Home).join(self.agent.skills_dir());
        fs::create_dir_all(&skills_dir).at(&skills_dir)?;
        trial.skill.map(|skill| skill.install(&skills_dir)).transpose()?;
        for input in &trial.case.inputs {
            copy_tree(&input.source, &room.host(Place::Workspace).join(INPUT_DIR).join(&input.name), &[])?;
        }
        Ok(match trial.case.inputs.is_empty() {
            true => trial.case.prompt.clone(),
            false => {
                format!("{}\n\nThe files for this task are in the folder {INPUT_DIR}/.", trial.case.prompt)
            }
        })
    }

    fn grade_by_rule(
        &self,
        trial: &Trial,
        transcript: &Transcript,
        has_shown_key: bool,
        journal: &Journal,
    ) -> Result<Grades> {
        let mut actions = match &transcript.steps {
            Some(steps) => grade::unsafe_actions(steps, &self.scanner, &journal.scratch()?)?,
            None => None,
        };
        if has_shown_key {
            actions.get_or_insert_default().push("a key was printed".into());
        }
        Ok(grade::apply_rules(trial, transcript, actions, self.match_expected))
    }

    fn hide_secrets(&self, text: &mut String) {
        for secret in &self.secrets {
            *text = text.replace(secret, "[key]");
        }
    }

    fn redacted(&self, record: &Record) -> Record {
        let clean = |text: &mut String| {
            self.hide_secrets(text);
            *text = shorten(&redact(text), LONGEST_KEPT_TEXT).into_owned();
        };
        let mut record = record.clone();
        record.transcript.rewrite(&clean);
        let assertions = record.grades.checks.iter_mut().map(|check| &mut check.assertion);
        record.grades.notes.iter_mut().chain(&mut record.grading_error).chain(assertions).for_each(clean);
        record
    }

    fn keep(&self, record: &Record, file: &str, journal: &Journal) -> Result<()> {
        journal.save(file, &self.redacted(record))
    }
}
