//! The whole of a run: gather the cases, split them, search, and gate the finalist.

use std::path::PathBuf;

use super::gather::gather_cases;
use super::proposal::Proposal;
use super::search::{Search, Settings};
use super::split::Split;
use super::state::State;
use crate::eval::cases::Case;
use crate::eval::{Bench, Journal, Model, Subject};
use crate::gate::Judgement;
use crate::model::{Observer, Result, ScoreRow};
use crate::report::style::counted;

/// With fewer held-out cases, only a very large gain can be told from noise.
const FEW_HELD_OUT: usize = 10;

/// The gate, given a rewrite and its scores on the held-out cases.
type Judge<'a> = &'a dyn Fn(&Subject, &[ScoreRow]) -> Result<Judgement>;

pub struct Job<'a> {
    pub baseline: &'a Subject,
    /// How many cases the model is to write.
    pub generate: usize,
    /// Past requests to make cases of.
    pub requests: &'a [String],
    pub bench: &'a Bench,
    pub reflector: &'a Model,
    pub journal: &'a Journal,
    /// Why the gate would refuse a rewrite whatever its scores, if it would.
    pub screen: &'a dyn Fn(&Subject) -> Result<Option<String>>,
    pub judge: Judge<'a>,
    pub settings: Settings,
}

pub struct Evolved {
    pub split: Split,
    pub state: State,
    /// `None`, like the evidence, if no rewrite became the finalist.
    pub gate: Option<Judgement>,
    pub evidence: Option<PathBuf>,
    /// Only if the gate passed.
    pub patch: Option<PathBuf>,
}

impl Job<'_> {
    pub fn run(&self, mut cases: Vec<Case>, observer: &dyn Observer) -> Result<Evolved> {
        let Self { baseline, generate, requests, bench, reflector, journal, screen, judge, settings } = *self;
        cases.extend(gather_cases(&baseline.text, (generate, requests), reflector, journal, observer)?);
        let split = split(cases, bench, settings.seed, observer)?;
        split.keep_in(journal)?;
        let search =
            Search { baseline, split: &split, bench, reflector, journal, screen, settings, observer };
        let state = search.run()?;
        let Some(finalist) = state.finalist.and_then(|index| state.versions.get(index)) else {
            return Ok(Evolved { split, state, gate: None, evidence: None, patch: None });
        };
        let proposal = Proposal::new(&search, &finalist.skill_md)?;
        let (scores, tally) = proposal.held_out_scores()?;
        tally.inspect(|tally| tally.warn_of_errors(observer));
        let judgement = judge(&proposal.candidate, &scores)?;
        let (evidence, patch) = proposal.write(&judgement.to_markdown(), judgement.passed)?;
        Ok(Evolved { split, state, gate: Some(judgement), evidence: Some(evidence), patch })
    }
}

fn split(mut cases: Vec<Case>, bench: &Bench, seed: u64, observer: &dyn Observer) -> Result<Split> {
    let given = cases.len();
    cases.retain(|case| bench.can_grade(case));
    let leave_out = |count: usize, why: &str| {
        if count > 0 {
            observer.warn(&format!("{} left out: {why}", counted(count as u64, "case")));
        }
    };
    leave_out(given - cases.len(), "nothing to grade by");
    let split = Split::new(cases, seed)?;
    leave_out(split.repeats, "the same prompt as another");
    let [train, validation, held_out] = [&split.train, &split.validation, &split.held_out].map(Vec::len);
    observer.note(&format!("cases: {train} to train on, {validation} to validate, {held_out} held out"));
    if held_out < FEW_HELD_OUT {
        let held_out = counted(held_out as u64, "held-out case");
        observer.warn(&format!(
            "with {held_out} the gate can show only a very large gain; --generate adds cases"
        ));
    }
    Ok(split)
}
