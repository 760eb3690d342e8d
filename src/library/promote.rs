//! `experimental` to `review` to `verified`, on evidence about one digest.

use serde::Serialize;

use super::history::Promoted;
use super::leftovers::Leftovers;
use super::{Comparer, Entry, Library, Stage, Validation, Writer, now};
use crate::lift::lift_shown;
use crate::model::{CheckStatus, Decision, DuplicateKind, Error, Result, ScoreRow};
use crate::scan::Scanner;
use crate::skill::folder_digest;

pub struct Evidence<'a> {
    pub scanner: &'a Scanner,
    pub comparer: &'a Comparer,
    pub scores: &'a [ScoreRow],
}

#[derive(Debug, Serialize)]
pub struct Check {
    pub check: &'static str,
    pub status: CheckStatus,
    pub reason: String,
}

#[derive(Debug, Serialize)]
pub struct Promotion {
    pub name: String,
    pub digest: String,
    pub from: Stage,
    pub to: Stage,
    pub promoted: bool,
    pub checks: Vec<Check>,
}

impl Library {
    /// A stage belongs to the bytes that earned it: after any edit a skill is experimental again.
    pub fn stage_of(&self, entry: &Entry) -> Result<Stage> {
        let promotions = self.history(&entry.name)?.promotions;
        if promotions.is_empty() {
            return Ok(Stage::Experimental);
        }
        let leftovers = Leftovers::of(&entry.dir, self.lock_file()?.at(&entry.path).as_ref())?;
        let digests = [Some(folder_digest(&entry.dir)?), leftovers.tidy_digest()?];
        let is_of_these_bytes =
            |promoted: &&Promoted| digests.iter().flatten().any(|now| *now == promoted.digest);
        let earned = promotions.iter().filter(is_of_these_bytes).map(|promoted| promoted.stage);
        Ok(earned.max().unwrap_or(Stage::Experimental))
    }
}

impl Writer<'_> {
    /// Moves the skill to `to`, by default its next stage, if the evidence is there.
    pub fn promote(&self, entry: &Entry, to: Option<Stage>, given: &Evidence) -> Result<Promotion> {
        let (from, digest) = (self.stage_of(entry)?, folder_digest(&entry.dir)?);
        let to = to.unwrap_or(if from == Stage::Experimental { Stage::Review } else { Stage::Verified });
        let mut promotion =
            Promotion { name: entry.name.clone(), digest, from, to, promoted: false, checks: Vec::new() };
        if to <= from {
            return Ok(promotion);
        }
        let validation = Validation::of(given.scanner, &entry.dir)?;
        promotion.checks = vec![
            Check { check: "validate", status: validation.status, reason: validation.summary() },
            self.no_duplicate(entry, given.comparer)?,
        ];
        if to == Stage::Verified {
            let weighing = lift_shown(given.scores, &promotion.digest)?;
            let status = match weighing.decision {
                Decision::Helps => CheckStatus::Passed,
                Decision::TooLittleEvidence => CheckStatus::Incomplete,
                Decision::Harms | Decision::NoClearEffect => CheckStatus::Failed,
            };
            promotion.checks.push(Check { check: "lift", status, reason: weighing.reason });
        }
        if folder_digest(&entry.dir)? != promotion.digest {
            return Err(Error::unfinished(format!("`{}` changed while it was being checked", entry.name)));
        }
        promotion.promoted = promotion.checks.iter().all(|check| check.status == CheckStatus::Passed);
        if promotion.promoted {
            let mut history = self.history(&entry.name)?;
            history.promotions.push(Promoted { stage: to, digest: promotion.digest.clone(), at: now() });
            self.save_history(&history)?;
        }
        Ok(promotion)
    }

    /// An overlap is named but does not fail: siblings overlap for good reasons.
    fn no_duplicate(&self, entry: &Entry, comparer: &Comparer) -> Result<Check> {
        let profiles = comparer.profiles(self.entries()?, self.observer);
        let own = profiles.iter().find(|profile| profile.entry.path == entry.path);
        let alike = profiles.iter().filter_map(|other| comparer.compare(own?, other));
        let (status, reason) = match alike.min_by_key(|found| found.kind) {
            None => (CheckStatus::Passed, "no copy in the library".into()),
            Some(found) if found.kind == DuplicateKind::Overlap => {
                (CheckStatus::Passed, format!("no copy in the library, but it overlaps {}", found.path))
            }
            Some(found) => {
                (CheckStatus::Failed, format!("a copy of {} ({:.2})", found.path, found.similarity))
            }
        };
        Ok(Check { check: "duplicates", status, reason })
    }
}
