//! `--fail-on`, applied to what is new rather than to the whole registry.

use std::collections::HashSet;

use crate::model::{
    ClusterLevel, ClusterRow, Condition, DedupeRow, Diff, FailOn, Result, SkillChange, SkillRow, SourceRow,
};
use crate::store::{Run, Store};

pub struct Alarm<'a> {
    /// The skills that set it off.
    pub failed: Vec<String>,
    /// Why silence would prove nothing.
    pub gaps: Vec<String>,
    run: &'a Run,
    fail_on: &'a FailOn,
    /// The skills that meet a condition about duplicates.
    duplicates: HashSet<String>,
}

impl<'a> Alarm<'a> {
    /// An alarm for the later `run`, which has seen no skill yet.
    pub fn new(store: &Store, run: &'a Run, fail_on: &'a FailOn) -> Result<Self> {
        let mut alarm =
            Self { failed: Vec::new(), gaps: Vec::new(), run, fail_on, duplicates: HashSet::new() };
        if [Condition::Copy, Condition::Overlap, Condition::Tampered]
            .into_iter()
            .any(|asked| fail_on.has(asked))
        {
            alarm.read_duplicates(store)?;
        }
        Ok(alarm)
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
            (member.tampered && fail_on.has(Condition::Tampered)) || (!member.canonical && is_asked)
        };
        let members = store.dedupe_table::<ClusterRow, ClusterRow>()?.rows_where(meets)?;
        self.duplicates = members.into_iter().map(|member| member.skill_id).collect();
        Ok(())
    }

    pub fn watch_changes(&mut self, diff: &Diff) {
        let fail_on = self.fail_on;
        if fail_on.0.is_empty() {
            return;
        }
        self.gaps.extend(diff.unreadable_runs.iter().map(|id| format!("run {id} is damaged")));
        self.gaps.extend(diff.stale_sources.iter().map(|source| format!("source {source} is stale")));
        for SkillChange { row, before, after, .. } in diff.changes.iter().chain(&diff.rejudged) {
            let Some(after) = after else { continue };
            let watches_rug_pull = fail_on.has(Condition::RugPull) && row.has_new_bytes() && before.is_some();
            let newly_meets = |condition: &Condition| {
                condition.is_met_by(after)
                    && !before.as_ref().is_some_and(|before| condition.is_met_by(before))
            };
            if fail_on.0.iter().any(newly_meets)
                || (watches_rug_pull && row.rug_pull)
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
        for batch in self.run.reader::<SkillRow, SkillRow>()? {
            for skill in
                batch?.into_iter().filter(|skill| is_new(&skill.source) && !told.contains(&skill.skill_id))
            {
                if self.fails(&skill) {
                    self.failed.push(skill.skill_id);
                } else if self.lacks_evidence(&skill) {
                    self.gaps.push(format!("{} was not checked in full", skill.skill_id));
                }
            }
        }
        Ok(())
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
