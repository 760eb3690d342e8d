//! `--fail-on`, applied to what is new rather than to the whole registry.

use std::collections::HashSet;

use crate::model::{ClusterLevel, ClusterRow, Condition, Diff, FailOn, Result, SkillChange, row};
use crate::store::{Store, TableReader};

row! {
    struct Member {
        run_id: String,
        skill_id: String,
        level: ClusterLevel,
        canonical: bool,
        tampered: bool,
    }
}

#[derive(Debug, Default)]
pub struct Alarm {
    /// The skills that set it off.
    pub failed: Vec<String>,
    /// Why silence would prove nothing.
    pub gaps: Vec<String>,
}

pub fn alarm(store: &Store, diff: &Diff, fail_on: &FailOn) -> Result<Alarm> {
    let mut alarm = Alarm::default();
    if fail_on.0.is_empty() {
        return Ok(alarm);
    }
    if diff.sources.is_empty() {
        alarm.gaps.push("the two runs have no source in common".into());
    }
    alarm.gaps.extend(diff.stale_sources.iter().map(|source| format!("source {source} is stale")));
    let duplicates = duplicates(store, diff, fail_on, &mut alarm.gaps)?;
    for SkillChange { row, before, after, .. } in diff.changes.iter().chain(&diff.rejudged) {
        let Some(after) = after else { continue };
        let has_new_bytes = row.has_new_bytes();
        let newly_meets = |condition: &Condition| {
            condition.is_met_by(after)
                && (has_new_bytes || !before.as_ref().is_some_and(|before| condition.is_met_by(before)))
        };
        let watches_rug_pull = fail_on.has(Condition::RugPull) && has_new_bytes && before.is_some();
        if fail_on.0.iter().any(newly_meets)
            || (watches_rug_pull && row.rug_pull)
            || (has_new_bytes && duplicates.contains(&row.skill_id))
        {
            alarm.failed.push(row.skill_id.clone());
        } else if (has_new_bytes && fail_on.lacks_evidence(after))
            || (watches_rug_pull && (!after.complete || after.verdict.is_none()))
        {
            alarm.gaps.push(format!("{} was not checked in full", row.skill_id));
        }
    }
    Ok(alarm)
}

/// The skills that meet a condition about duplicates, from the last `dedupe`.
fn duplicates(
    store: &Store,
    diff: &Diff,
    fail_on: &FailOn,
    gaps: &mut Vec<String>,
) -> Result<HashSet<String>> {
    if ![Condition::Copy, Condition::Overlap, Condition::Tampered].into_iter().any(|asked| fail_on.has(asked))
    {
        return Ok(HashSet::new());
    }
    let path = store.dedupe_dir().join(format!("{}.parquet", <ClusterRow as crate::model::Table>::NAME));
    let members = TableReader::<Member>::open(&path)?.rows_where(|member| member.run_id == diff.run_id)?;
    if members.is_empty() {
        gaps.push(format!("`catalog dedupe` has not been run on {}", diff.run_id));
    }
    let meets = |member: &Member| {
        let level = if member.level == ClusterLevel::Copy { Condition::Copy } else { Condition::Overlap };
        (member.tampered && fail_on.has(Condition::Tampered)) || (!member.canonical && fail_on.has(level))
    };
    Ok(members.into_iter().filter(meets).map(|member| member.skill_id).collect())
}
