//! A scan's tasks, and where their rows go.

use rayon::prelude::*;

use super::carry::{Index, Rows, Span};
use super::family::Reader;
use super::members::Members;
use super::plan::Part;
use super::{RunTables, Shard, Tally};
use crate::model::{CheckStatus, FailOn, Observer, PackageReport, Result, SkillReport, Totals, Verdict};
use crate::origin::Sightings;
use crate::skill::{FoundSkill, with_referred_git_files};
use crate::store::StagedRun;

const DAMAGED: &str = "the mirror's copy is damaged";

pub(super) struct Task<'a> {
    part: &'a Part<'a>,
    families: Vec<&'a [FoundSkill]>,
}

impl<'a> Task<'a> {
    /// A folder that may be carried over is one task; otherwise each outermost skill is.
    pub fn all_of(part: &'a Part<'a>, shard: Option<Shard>) -> Vec<Self> {
        match part.key {
            Some(_) => vec![Self { part, families: part.families(shard).collect() }],
            None => part.families(shard).map(|family| Self { part, families: vec![family] }).collect(),
        }
    }

    pub fn skills(&self) -> u64 {
        let read = || self.families.iter().map(|family| family.len() as u64).sum();
        self.part.carried.map_or_else(read, Span::skills)
    }

    pub fn check(&self, reader: &Reader) -> Result<Vec<SkillReport>> {
        let checked = self
            .families
            .par_iter()
            .map(|family| reader.check_family(self.part.source, &with_referred_git_files(family)));
        let mut reports: Vec<_> = checked.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        if self.part.is_damaged {
            reports.iter_mut().for_each(distrust);
        }
        Ok(reports)
    }
}

/// What was read is not what the source has, so finding no harm in it proves nothing.
fn distrust(report: &mut SkillReport) {
    report.skill.complete = false;
    report.skill.verdict = report.skill.verdict.map(|verdict| verdict.max(Verdict::Incomplete));
    for check in report.checks.iter_mut().filter(|check| check.status == CheckStatus::Passed) {
        (check.status, check.reason) = (CheckStatus::Incomplete, Some(DAMAGED.into()));
    }
}

/// Takes the reports of each task, in order.
pub(super) struct Sink<'a> {
    tables: RunTables,
    last_rows: Rows,
    index: Index,
    sightings: Sightings,
    tally: Tally,
    members: Members,
    fail_on: FailOn,
    skills: u64,
    observer: &'a dyn Observer,
}

impl<'a> Sink<'a> {
    pub fn new(
        tables: RunTables,
        last_rows: Rows,
        index: Index,
        sightings: Sightings,
        (tally, members): (Tally, Members),
        fail_on: FailOn,
        observer: &'a dyn Observer,
    ) -> Self {
        Self { tables, last_rows, index, sightings, tally, members, fail_on, skills: 0, observer }
    }

    pub fn write(&mut self, done: Vec<(&Task, Vec<SkillReport>)>) -> Result<()> {
        let mut all = Vec::new();
        for (Task { part, .. }, checked) in done {
            let reports = part.carried.map_or(Ok(checked), |span| self.last_rows.take(span, part.source))?;
            if let Some(key) = part.key {
                self.index.add(
                    key,
                    self.skills,
                    part.paths().map(str::to_owned).collect(),
                    part.accepted,
                    &reports,
                );
            }
            self.skills += reports.len() as u64;
            all.extend(reports);
        }
        all.iter_mut().for_each(|report| self.sightings.stamp(&mut report.skill));
        all.iter_mut().for_each(|report| self.members.note(&mut report.skill));
        all.iter().for_each(|report| self.tally.add(report, &self.fail_on));
        self.observer.advance(all.len() as u64);
        self.tables.write(all)
    }

    pub fn finish(
        mut self,
        run: &StagedRun,
        mut packages: Vec<PackageReport>,
        unlisted_folders: usize,
    ) -> Result<(Totals, Index)> {
        self.members.settle(packages.iter_mut().map(|report| &mut report.package));
        packages.iter().for_each(|report| self.tally.add_package(report, &self.fail_on));
        self.tables.finish(run, packages)?;
        self.tally.add_unlisted(unlisted_folders);
        Ok((self.tally.finish(), self.index))
    }
}
