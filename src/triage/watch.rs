//! `--fail-on`, applied to what is new rather than to the whole registry.

use std::collections::HashSet;

use super::queue::Queue;
use super::rulings::Rulings;
use crate::model::{
    AlarmKind, ClusterLevel, ClusterRow, Condition, DedupeRow, Diff, FailOn, Ground, PackageRow, Result,
    SkillChange, SkillRow, SourceRow,
};
use crate::store::{Run, Store};

pub struct Watch<'a> {
    /// The skills that set it off.
    pub failed: Vec<String>,
    /// Why silence would prove nothing.
    pub gaps: Vec<String>,
    run: &'a Run,
    fail_on: &'a FailOn,
    rulings: Rulings,
    /// The skills that meet a condition about duplicates.
    duplicates: HashSet<String>,
}

impl<'a> Watch<'a> {
    /// For the later `run`, which has seen no skill yet.
    pub fn new(store: &Store, run: &'a Run, fail_on: &'a FailOn) -> Result<Self> {
        // Without the decisions, nothing is excused, so damage to them hides nothing.
        let (rulings, gaps) = match Rulings::read(store, run) {
            Ok(rulings) => (rulings, Vec::new()),
            Err(error) => (Rulings::default(), vec![format!("the decisions cannot be read: {error}")]),
        };
        let mut watch = Self { failed: Vec::new(), gaps, run, fail_on, rulings, duplicates: HashSet::new() };
        if [Condition::Copy, Condition::Overlap, Condition::Tampered]
            .into_iter()
            .any(|asked| fail_on.has(asked))
        {
            watch.read_duplicates(store)?;
        }
        Ok(watch)
    }

    fn read_duplicates(&mut self, store: &Store) -> Result<()> {
        let fail_on = self.fail_on;
        let Some(dedupe) =
            store.dedupe_table::<DedupeRow, DedupeRow>()?.rows_where(|row| row.run_id == self.run.id)?.pop()
        else {
            self.gaps.push(format!("`catalog dedupe` has not been run on {}", self.run.id));
            return Ok(());
        };
        if fail_on.has(Condition::Overlap) && dedupe.overlap_threshold.is_none() {
            self.gaps.push("`catalog dedupe` did not check overlap".into());
        }
        let meets = |member: &ClusterRow| {
            let is_asked = match member.level {
                ClusterLevel::Copy => fail_on.has(Condition::Copy),
                ClusterLevel::Overlap => fail_on.has(Condition::Overlap),
                ClusterLevel::Family => false,
            };
            let is_tampered = member.tampered
                && !self.rulings.accepts_ground(&member.skill_id, &Ground::Marked(AlarmKind::Tampered));
            (is_tampered && fail_on.has(Condition::Tampered)) || (!member.canonical && is_asked)
        };
        let members = store.dedupe_table::<ClusterRow, ClusterRow>()?.rows_where(meets)?;
        self.duplicates = members.into_iter().map(|member| member.skill_id).collect();
        Ok(())
    }

    /// Also writes the decisions into `diff`.
    pub fn watch_changes(&mut self, diff: &mut Diff) {
        self.rulings.annotate(diff);
        let fail_on = self.fail_on;
        if fail_on.0.is_empty() {
            return;
        }
        self.gaps.extend(diff.unreadable_runs.iter().map(|id| format!("run {id} is damaged")));
        self.gaps.extend(diff.stale_sources.iter().map(|source| format!("source {source} is stale")));
        for SkillChange { row, before, after, .. } in diff.changes.iter().chain(&diff.rejudged) {
            let Some(after) = after else { continue };
            let after = &self.rulings.as_decided(after);
            let watches_rug_pull = fail_on.has(Condition::RugPull) && row.has_new_bytes() && before.is_some();
            let newly_meets = |condition: &Condition| {
                condition.is_met_by(after)
                    && !before.as_ref().is_some_and(|before| condition.is_met_by(before))
            };
            if fail_on.0.iter().any(newly_meets)
                || (watches_rug_pull && row.rug_pull && !self.rulings.accepts_rug_pull(row))
                || (row.has_new_bytes() && self.fails(after))
            {
                self.failed.push(row.skill_id.clone());
            } else if (row.has_new_bytes() && self.lacks_evidence(after))
                || (watches_rug_pull && (!after.complete || after.verdict.is_none()))
            {
                self.gaps.push(format!("{} was not checked in full", row.skill_id));
            }
        }
    }

    /// Every skill of a source that the earlier run lacks is new. `compared` are that run's sources.
    pub fn watch_other_sources(&mut self, compared: &[String]) -> Result<()> {
        let is_new = |source: &String| !compared.contains(source);
        if self.fail_on.0.is_empty() || !self.run.read::<SourceRow>()?.iter().any(|row| is_new(&row.source)) {
            return Ok(());
        }
        let told: HashSet<String> = self.failed.iter().cloned().collect();
        let packages = self.run.rows_if_any(|row: &PackageRow| is_new(&row.source));
        let packages = packages.map(|rows| rows.iter().map(PackageRow::as_skill).collect());
        for batch in self.run.reader::<SkillRow, SkillRow>()?.chain([packages]) {
            for skill in
                batch?.into_iter().filter(|skill| is_new(&skill.source) && !told.contains(&skill.skill_id))
            {
                if self.fails(&self.rulings.as_decided(&skill)) {
                    self.failed.push(skill.skill_id);
                } else if self.lacks_evidence(&skill) {
                    self.gaps.push(format!("{} was not checked in full", skill.skill_id));
                }
            }
        }
        Ok(())
    }

    /// Any `act` alarm counts, however old.
    pub fn watch_alarms(&mut self, queue: Option<&Queue>) {
        match queue {
            _ if !self.fail_on.has(Condition::OpenAlarm) => {}
            None => self.gaps.push("the alarms are not up to date".into()),
            Some(queue) => {
                let told: HashSet<String> = self.failed.iter().cloned().collect();
                self.failed.extend(queue.skills_to_act_on().into_iter().filter(|id| !told.contains(id)));
            }
        }
    }

    fn fails(&self, skill: &SkillRow) -> bool {
        self.fail_on.fails(skill) || self.duplicates.contains(&skill.skill_id)
    }

    fn lacks_evidence(&self, skill: &SkillRow) -> bool {
        let needs_text = self.fail_on.has(Condition::Copy) || self.fail_on.has(Condition::Tampered);
        self.fail_on.lacks_evidence(skill)
            || (needs_text && !skill.complete && skill.skill_md_digest.is_none())
    }
}
