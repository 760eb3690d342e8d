//! One run against an earlier one.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::Path;

use super::attribution::{Attribution, setting};
use super::change::describe;
use super::pairing::{self, Pair, Pairing};
use super::past::Past;
use super::rug_pull;
use super::side::{Side, Version};
use crate::model::{
    Cause, Change, ChangeRow, ChangeTotals, Diff, Error, LISTS_SUBMODULES, OLDER_COPIES, Result, SkillChange,
    SourceRow, SourceStatus,
};
use crate::store::{Run, Store};

/// A scan, as the later run was judged, of what the mirror held before it was synced.
#[derive(Clone, Copy)]
pub struct Rescan<'a> {
    pub run: &'a Run,
    /// Whether it stands in for a run that cannot be read, and is newer than the earlier one.
    pub replaces_lost_run: bool,
}

pub fn compare(store: &Store, earlier: &Run, later: &Run, rescan: Option<Rescan>) -> Result<Diff> {
    earlier.check_comparable().and_then(|()| later.check_comparable())?;
    let (row_before, row_after) = (earlier.row()?, later.row()?);
    if setting(&row_before, "shard") != setting(&row_after, "shard") {
        return Err(Error::usage(format!(
            "runs {} and {} cover different shards, so they cannot be compared",
            earlier.id, later.id
        )));
    }
    let had: BTreeSet<String> = row_before.sources.iter().cloned().collect();
    let has: BTreeSet<String> = row_after.sources.iter().cloned().collect();
    let mut not_fresh = later.read::<SourceRow>()?;
    not_fresh.retain(|row| row.status != SourceStatus::Fresh);
    let is_stale =
        |name: &str| not_fresh.iter().any(|row| row.source == name && row.status == SourceStatus::Stale);
    let attribution = Attribution::between(store, (earlier, &row_before), (later, &row_after))?;

    let stand_in = rescan.filter(|rescan| rescan.replaces_lost_run).map(|rescan| rescan.run);
    let Pairing { mut pairs, sources, mut past } =
        pairing::pair([earlier, later], &(&had & &has), attribution.judge_changed(), |present| {
            Past::before(store, earlier, present, stand_in)
        })?;
    pairs.retain(|pair| pair.change != Change::Removed || !is_stale(&pair.source));
    pairs.sort_by_key(|pair| pair.last_seen);
    let mut after = Side::load(later, pairs.iter().filter_map(|pair| pair.after.as_deref()))?;
    let listed_none = setting(&row_before, LISTS_SUBMODULES) != setting(&row_after, LISTS_SUBMODULES);
    let older: BTreeSet<String> =
        serde_json::from_value(setting(&row_before, OLDER_COPIES)).unwrap_or_default();
    let was_unlisted = |id: &&String| listed_none || !with_ancestors([*id].into_iter()).is_disjoint(&older);
    let unlisted = pairs.iter().filter_map(|pair| pair.after.as_ref()).filter(was_unlisted);
    let excused = with_ancestors(after.excuse_unlisted(unlisted).iter());

    let mut all = Vec::new();
    for group in pairs.chunk_by(|a, b| a.last_seen == b.last_seen) {
        let last_seen = group[0].last_seen.map(|place| &past.runs[place]);
        let run = last_seen.unwrap_or(earlier);
        let load = || {
            last_seen.map_or(Ok(()), Run::check_comparable)?;
            let before = Side::load(run, group.iter().filter_map(|pair| pair.before.as_deref()))?;
            Ok((before, Attribution::between(store, (run, &run.row()?), (later, &row_after))?))
        };
        let (before, attribution) = match load() {
            Err(error) if last_seen.is_none() => return Err(error),
            loaded => loaded.unwrap_or_else(|_| {
                past.unreadable.push(run.id.clone());
                Default::default()
            }),
        };
        all.extend(group.iter().map(|pair| {
            let mut change =
                describe(pair, before.get(&pair.before), after.get(&pair.after), &earlier.id, &attribution);
            change.row.last_seen_run_id = last_seen.map(|run| run.id.clone());
            change
        }));
    }
    let has_other_excludes = setting(&row_before, "exclude") != setting(&row_after, "exclude");
    blame_listing(&mut all, |id| has_other_excludes || excused.contains(id));
    match rescan.filter(|_| attribution.judge_changed()) {
        Some(rescan) => mark_by_rescan(&mut all, &pairs, rescan.run, &after, &excused)?,
        None => rug_pull::mark(&mut all),
    }
    super::packages::add_changes(&mut all, [earlier, later], &sources, is_stale, &attribution)?;
    all.sort_by_cached_key(|SkillChange { row, .. }| {
        (!row.rug_pull, Reverse(row.verdict_after), row.change, row.skill_id.clone())
    });
    let totals = ChangeTotals::of(all.iter().map(|change| &change.row));
    let (rejudged, changes) = all.into_iter().partition(|change| change.row.change == Change::Rejudged);
    Ok(Diff {
        run_id: later.id.clone(),
        previous_run_id: earlier.id.clone(),
        totals,
        skipped_sources: (&(&had | &has) - &sources).into_iter().collect(),
        earlier_sources: row_before.sources,
        sources: sources.into_iter().collect(),
        stale_sources: not_fresh.into_iter().map(|row| row.source).collect(),
        changed_rules: attribution.changed_rules(),
        changes,
        rejudged,
        unreadable_runs: past.unreadable,
    })
}

/// Where `rescan` has a skill's old bytes, one judge has seen both sides, and nothing need be guessed.
/// The mirror did not hold all of the `excused` skills' old bytes.
fn mark_by_rescan(
    changes: &mut [SkillChange],
    pairs: &[Pair],
    rescan: &Run,
    after: &Side,
    excused: &BTreeSet<String>,
) -> Result<()> {
    let ids = pairs.iter().filter_map(|pair| pair.before.as_deref());
    let rejudged = Side::load(rescan, ids.filter(|id| !excused.contains(*id)))?;
    let mut exact = Vec::new();
    for (change, pair) in changes.iter_mut().zip(pairs) {
        let is_old = |version: &&Version| Some(&version.skill.digest) == change.row.digest_before.as_ref();
        let Some(old) = rejudged.get(&pair.before).filter(is_old) else {
            exact.push(change.clone());
            continue;
        };
        let own = describe(pair, Some(old), after.get(&pair.after), "", &Attribution::default());
        for new in &mut change.new_findings {
            let is_own =
                own.new_findings.iter().any(|own| own.finding.fingerprint == new.finding.fingerprint);
            new.cause = if is_own { Cause::Skill } else { Cause::Rules };
        }
        exact.push(SkillChange { row: change.row.clone(), ..own });
    }
    rug_pull::mark(&mut exact);
    changes.iter_mut().zip(exact).for_each(|(change, exact)| change.row = exact.row);
    Ok(())
}

/// A digest covers only the files that are listed, so another listing moves it though no byte changed.
fn blame_listing(changes: &mut [SkillChange], is_listed_otherwise: impl Fn(&str) -> bool) {
    let is_edited = |row: &&ChangeRow| match row.change {
        Change::Rejudged => false,
        Change::Changed => !row.changed_files.is_empty() || !is_listed_otherwise(&row.skill_id),
        _ => true,
    };
    let edited =
        with_ancestors(changes.iter().map(|change| &change.row).filter(is_edited).map(|row| &row.skill_id));
    for SkillChange { row, .. } in changes.iter_mut().filter(|change| !edited.contains(&change.row.skill_id))
    {
        row.change = Change::Rejudged;
    }
}

fn with_ancestors<'a>(ids: impl Iterator<Item = &'a String>) -> BTreeSet<String> {
    ids.flat_map(|id| Path::new(id).ancestors()).map(|id| id.to_string_lossy().into_owned()).collect()
}
