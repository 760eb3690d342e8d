//! What changed between two runs, and which changes are rug pulls.

mod alarm;
mod attribution;
mod pairing;
mod record;
mod rug_pull;
mod side;

use std::cmp::Reverse;
use std::collections::BTreeSet;

pub use alarm::Alarm;
use attribution::Attribution;
use pairing::Pair;
pub use record::{find_run, previous_run, record, recorded_rows};
use side::{Side, Version};

use crate::model::{
    Change, ChangeRow, ChangeTotals, Diff, Error, Result, RunRow, SkillChange, SkillReport, SourceRow,
    SourceStatus,
};
use crate::store::{Run, Store};

pub fn compare(store: &Store, earlier: &Run, later: &Run) -> Result<Diff> {
    let (row_before, row_after) = (earlier.row()?, later.row()?);
    if setting(&row_before, "shard") != setting(&row_after, "shard") {
        return Err(Error::usage(format!(
            "runs {} and {} cover different shards, so they cannot be compared",
            earlier.id, later.id
        )));
    }
    let had: BTreeSet<String> = row_before.sources.iter().cloned().collect();
    let has: BTreeSet<String> = row_after.sources.iter().cloned().collect();
    let sources = &had & &has;
    let mut not_fresh = later.read::<SourceRow>()?;
    not_fresh.retain(|row| row.status != SourceStatus::Fresh);
    let is_stale =
        |name: &str| not_fresh.iter().any(|row| row.source == name && row.status == SourceStatus::Stale);
    let attribution = Attribution::between(store, (earlier, &row_before), (later, &row_after))?;

    let mut pairs = pairing::pair(earlier, later, &sources, attribution.judge_changed())?;
    pairs.retain(|pair| pair.change != Change::Removed || !is_stale(&pair.source));
    let (before, after) = rayon::join(
        || Side::load(earlier, pairs.iter().filter_map(|pair| pair.before.as_deref())),
        || Side::load(later, pairs.iter().filter_map(|pair| pair.after.as_deref())),
    );
    let (before, after) = (before?, after?);

    let mut all: Vec<SkillChange> = pairs
        .iter()
        .map(|pair| {
            describe(pair, before.get(&pair.before), after.get(&pair.after), &earlier.id, &attribution)
        })
        .collect();
    if setting(&row_before, "exclude") != setting(&row_after, "exclude") {
        blame_excludes(&mut all);
    }
    rug_pull::mark(&mut all);
    all.sort_by_cached_key(|SkillChange { row, .. }| {
        (!row.rug_pull, Reverse(row.verdict_after), row.change, row.skill_id.clone())
    });
    let totals = ChangeTotals::of(all.iter().map(|change| &change.row));
    let (rejudged, changes) = all.into_iter().partition(|change| change.row.change == Change::Rejudged);
    Ok(Diff {
        run_id: later.id.clone(),
        previous_run_id: earlier.id.clone(),
        totals,
        sources: sources.into_iter().collect(),
        skipped_sources: (&had ^ &has).into_iter().collect(),
        stale_sources: not_fresh.into_iter().map(|row| row.source).collect(),
        changed_rules: attribution.changed_rules(),
        changes,
        rejudged,
    })
}

/// The changes between two checks of one folder under the same rules: its skill, then nested ones.
pub fn compare_reports(before: &[SkillReport], after: &[SkillReport]) -> Vec<SkillChange> {
    let [before, after] =
        [before, after].map(|reports| reports.iter().map(Version::from).collect::<Vec<_>>());
    let change = |new: &Version| {
        let id = &new.skill.skill_id;
        let old = before.iter().find(|old| old.skill.skill_id == *id);
        let change = if old.is_some() { Change::Changed } else { Change::Added };
        let pair = Pair { change, source: new.skill.source.clone(), before: None, after: Some(id.clone()) };
        describe(&pair, old, Some(new), "", &Attribution::default())
    };
    let mut changes: Vec<SkillChange> = after.iter().map(change).collect();
    changes.retain(|SkillChange { row, .. }| row.digest_before != row.digest_after);
    rug_pull::mark(&mut changes);
    changes
}

/// A digest leaves excluded files out, so other excludes move it though no byte changed.
fn blame_excludes(changes: &mut [SkillChange]) {
    let is_edited = |row: &ChangeRow| row.change != Change::Changed || !row.changed_files.is_empty();
    let edited = changes
        .iter()
        .map(|change| &change.row)
        .filter(|row| row.change != Change::Rejudged && is_edited(row));
    let with_ancestors = edited.flat_map(|row| std::path::Path::new(&row.skill_id).ancestors());
    let edited: BTreeSet<String> = with_ancestors.map(|id| id.to_string_lossy().into_owned()).collect();
    for SkillChange { row, .. } in changes.iter_mut().filter(|change| !edited.contains(&change.row.skill_id))
    {
        row.change = Change::Rejudged;
    }
}

fn setting(run: &RunRow, key: &str) -> serde_json::Value {
    serde_json::from_str::<serde_json::Value>(&run.settings).unwrap_or_default()[key].clone()
}

fn describe(
    pair: &Pair,
    before: Option<&Version>,
    after: Option<&Version>,
    previous_run_id: &str,
    attribution: &Attribution,
) -> SkillChange {
    let (new_findings, fixed_findings) = attribution.new_and_fixed(before, after);
    let (old, new) = (before.map(|version| &version.skill), after.map(|version| &version.skill));
    let versions = old.zip(new).map(|(old, new)| (&old.version, &new.version));
    let row = ChangeRow {
        skill_id: pair.after.clone().or_else(|| pair.before.clone()).unwrap_or_default(),
        change: pair.change,
        rug_pull: false,
        source: pair.source.clone(),
        previous_run_id: previous_run_id.into(),
        previous_skill_id: pair.before.clone().filter(|_| pair.change == Change::Moved),
        digest_before: old.map(|skill| skill.digest.clone()),
        digest_after: new.map(|skill| skill.digest.clone()),
        verdict_before: old.and_then(|skill| skill.verdict),
        verdict_after: new.and_then(|skill| skill.verdict),
        version_before: old.and_then(|skill| skill.version.clone()),
        version_after: new.and_then(|skill| skill.version.clone()),
        version_moved: versions
            .filter(|(old, new)| old.is_some() || new.is_some())
            .map(|(old, new)| old != new),
        reasons: Vec::new(),
        lines: Vec::new(),
        new_hosts: Vec::new(),
        changed_files: before.zip(after).map(|(old, new)| old.files_differing_from(new)).unwrap_or_default(),
        new_finding_count: new_findings.len() as i64,
        fixed_finding_count: fixed_findings.len() as i64,
    };
    SkillChange { row, new_findings, fixed_findings, before: old.cloned(), after: new.cloned() }
}
