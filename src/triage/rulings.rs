//! What decisions mean for the commands that list, serve, install or gate skills.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::hosts::KnownHosts;
use super::ledger::{Ledger, Standing};
use super::subject::{Glimpse, Subject, is_serious, key_of, read_subjects};
use crate::model::{
    AlarmRow, ChangeRow, DecisionKind, DecisionRow, Diff, FindingRow, Ground, Result, Severity, SkillReport,
    SkillRow, Verdict,
};
use crate::store::{Run, Store};

struct Ruling {
    subject: Subject,
    block: Option<DecisionRow>,
    /// The last acceptance in force.
    acceptance: Option<DecisionRow>,
    accepted: HashSet<String>,
}

impl Ruling {
    fn of(subject: Subject, standing: &Standing) -> Self {
        let keys = [subject.keys(), subject.findings.iter().map(key_of).collect()].concat();
        let whole = standing.whole.filter(|row| row.decision == DecisionKind::Accept);
        let acceptances = standing.accepted_keys().map(|(_, row)| row).chain(whole);
        Self {
            block: standing.block(&keys).cloned(),
            acceptance: acceptances.max_by_key(|row| row.decided_at).cloned(),
            accepted: standing.accepted_keys().map(|(key, _)| key.to_owned()).collect(),
            subject,
        }
    }

    fn harm_left(&self) -> Option<Severity> {
        let left = |found: &&FindingRow| is_serious(found) && !self.accepted.contains(&key_of(found));
        self.subject.findings.iter().filter(left).map(|found| found.severity).max()
    }
}

/// The decisions in force, by skill.
#[derive(Default)]
pub struct Rulings {
    by_id: BTreeMap<String, Ruling>,
    ledger: Ledger,
}

impl Rulings {
    /// For the latest run. Without a store, nothing is decided.
    pub fn latest(store: Option<&Store>) -> Result<Self> {
        match store.zip(store.map(Store::latest).transpose()?.flatten()) {
            Some((store, run)) => Self::read(store, &run),
            None => Ok(Self::default()),
        }
    }

    pub fn read(store: &Store, run: &Run) -> Result<Self> {
        let ledger = Ledger::read(store)?;
        if ledger.rows.is_empty() {
            return Ok(Self::default());
        }
        let (alarms, mut by_member) =
            (store.triage_table::<AlarmRow>()?, HashMap::<&str, Vec<&str>>::default());
        for alarm in &alarms {
            alarm.members().for_each(|id| by_member.entry(id).or_default().push(&alarm.alarm_id));
        }
        let standing = |id: &str, digest: &str| {
            ledger.standing(id, digest, by_member.get(id).map_or(&[], Vec::as_slice))
        };
        let subjects = read_subjects(run, |skill| standing(&skill.skill_id, &skill.digest).last.is_some())?;
        let ruling = |(id, subject): (String, Subject)| {
            let standing = standing(&id, &subject.skill.digest);
            (id, Ruling::of(subject, &standing))
        };
        Ok(Self { by_id: subjects.into_iter().map(ruling).collect(), ledger })
    }

    /// The skills that have a decision, each with its place in the table of `run`.
    pub fn skills_by_place(&self, run: &Run) -> Result<Vec<(usize, &SkillRow)>> {
        let (mut skills, mut places) = (Vec::new(), 0..);
        if !self.by_id.is_empty() {
            for batch in run.reader::<SkillRow, Glimpse>()? {
                let ruled = |(skill, place): (Glimpse, _)| {
                    Some((place, &self.by_id.get(&skill.skill_id)?.subject.skill))
                };
                skills.extend(batch?.into_iter().zip(&mut places).filter_map(ruled));
            }
        }
        Ok(skills)
    }

    /// Its block, or its acceptance if that covers every serious finding.
    pub fn decision(&self, id: &str) -> Option<&DecisionRow> {
        let ruling = self.by_id.get(id)?;
        ruling.block.as_ref().or(ruling.acceptance.as_ref().filter(|_| ruling.harm_left().is_none()))
    }

    pub fn in_force(&self) -> HashMap<String, DecisionRow> {
        self.by_id.keys().filter_map(|id| Some((id.clone(), self.decision(id)?.clone()))).collect()
    }

    pub fn block(&self, id: &str) -> Option<&DecisionRow> {
        self.by_id.get(id)?.block.as_ref()
    }

    fn has_accepted(&self, id: &str, key: &str) -> bool {
        self.by_id.get(id).is_some_and(|ruling| ruling.block.is_none() && ruling.accepted.contains(key))
    }

    pub fn accepts(&self, finding: &FindingRow) -> bool {
        self.has_accepted(&finding.skill_id, &key_of(finding))
    }

    pub(super) fn accepts_ground(&self, id: &str, ground: &Ground) -> bool {
        match ground {
            Ground::Marked(kind) => self.has_accepted(id, kind.as_str()),
            _ => {
                let items =
                    self.by_id.get(id).and_then(|it| it.subject.items(ground, &KnownHosts::default()));
                items.is_some_and(|items| items.iter().all(|item| self.has_accepted(id, &item.key)))
            }
        }
    }

    pub fn accepts_rug_pull(&self, row: &ChangeRow) -> bool {
        let grounds = Ground::all_of(&row.grounds);
        !grounds.is_empty() && grounds.iter().all(|ground| self.accepts_ground(&row.skill_id, ground))
    }

    pub(super) fn annotate(&self, diff: &mut Diff) {
        for change in diff.changes.iter_mut().chain(&mut diff.rejudged) {
            let covers = |row: &&DecisionRow| {
                row.decision == DecisionKind::Block
                    || !change.row.rug_pull
                    || self.accepts_rug_pull(&change.row)
            };
            change.decision = self.decision(&change.row.skill_id).filter(covers).cloned();
            change.new_findings.iter_mut().for_each(|new| new.accepted = self.accepts(&new.finding));
        }
    }

    /// The skill as it would be judged without its accepted findings.
    pub fn as_decided(&self, skill: &SkillRow) -> SkillRow {
        let mut skill = skill.clone();
        if let Some(ruling) = self.by_id.get(&skill.skill_id).filter(|ruling| ruling.block.is_none()) {
            let left =
                ruling.subject.findings.iter().filter(|found| !ruling.accepted.contains(&key_of(found)));
            skill.max_severity =
                left.filter(|found| found.skill_id == skill.skill_id).map(|found| found.severity).max();
            skill.max_harm = ruling.harm_left().or(skill.max_harm.min(Some(Severity::Medium)));
            skill.verdict = verdict_with(ruling.harm_left(), &skill);
        }
        skill
    }

    /// For a skill about to be installed, with those nested in it: a block on any of them, or else its
    /// verdict without accepted findings. They are known by their bytes, and if it comes from the store
    /// as `stored_id`, by that too.
    pub fn on_arrival(
        &self,
        reports: &[SkillReport],
        stored_id: Option<&str>,
    ) -> Result<Option<Verdict>, &DecisionRow> {
        let Some(top) = reports.first() else { return Ok(None) };
        let mut accepted = HashSet::<&str>::default();
        for SkillReport { skill, findings, .. } in reports {
            let nested = skill.skill_id.strip_prefix(&top.skill.skill_id).unwrap_or_default();
            let id = stored_id.map(|id| format!("{id}{nested}")).unwrap_or_default();
            let alike = |ruling: &&Ruling| {
                ruling.subject.skill.digest == skill.digest || ruling.subject.skill.skill_id == id
            };
            let standing = self.ledger.standing(&id, &skill.digest, &[]);
            let keys: Vec<String> = findings.iter().map(key_of).collect();
            let mut blocks = self.by_id.values().filter(alike).filter_map(|ruling| ruling.block.as_ref());
            if let Some(block) = blocks.next().or(standing.block(&keys)) {
                return Err(block);
            }
            accepted
                .extend(self.by_id.values().filter(alike).flat_map(|it| &it.accepted).map(String::as_str));
        }
        if accepted.is_empty() {
            return Ok(top.skill.verdict);
        }
        let serious = reports.iter().flat_map(|report| &report.findings).filter(|found| is_serious(found));
        let left = serious.filter(|found| !accepted.contains(&*key_of(found))).map(|found| found.severity);
        Ok(verdict_with(left.max(), &top.skill))
    }
}

/// No decision makes up for what was not read.
fn verdict_with(harm: Option<Severity>, skill: &SkillRow) -> Option<Verdict> {
    skill.verdict.map(|_| match harm {
        Some(Severity::Critical) => Verdict::Dangerous,
        _ if !skill.complete => Verdict::Incomplete,
        Some(_) => Verdict::Caution,
        None => Verdict::Safe,
    })
}
