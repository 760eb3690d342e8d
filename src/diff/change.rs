//! What there is to say of one skill's two versions.

use super::attribution::Attribution;
use super::pairing::Pair;
use super::rug_pull;
use super::side::Version;
use crate::model::{Change, ChangeRow, SkillChange, SkillReport};

/// The changes between two checks of one folder under the same rules: its skill, then nested ones.
pub fn compare_reports(before: &[SkillReport], after: &[SkillReport]) -> Vec<SkillChange> {
    let [before, after] =
        [before, after].map(|reports| reports.iter().map(Version::from).collect::<Vec<_>>());
    let change = |new: &Version| {
        let id = &new.skill.skill_id;
        let old = before.iter().find(|old| old.skill.skill_id == *id);
        let change = if old.is_some() { Change::Changed } else { Change::Added };
        let source = new.skill.source.clone();
        let pair = Pair { change, source, before: None, after: Some(id.clone()), last_seen: None };
        describe(&pair, old, Some(new), "", &Attribution::default())
    };
    let mut changes: Vec<SkillChange> = after.iter().map(change).collect();
    changes.retain(|SkillChange { row, .. }| row.digest_before != row.digest_after);
    rug_pull::mark(&mut changes);
    changes
}

pub(super) fn describe(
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
        last_seen_run_id: None,
        package_kind: None,
        grounds: Vec::new(),
    };
    SkillChange {
        row,
        new_findings,
        fixed_findings,
        decision: None,
        before: old.cloned(),
        after: new.cloned(),
        is_judged_alike: !attribution.judge_changed(),
        has_new_unread_file: before.zip(after).is_some_and(|(old, new)| new.has_new_unread_file(old)),
    }
}
