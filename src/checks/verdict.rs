//! From a skill's findings to its verdict and the status of each check.

use super::skill_files::SkillFiles;
use crate::model::{CheckId, CheckRow, CheckStatus, FindingRow, Severity, SkillRow, Verdict};
use crate::rules::Policy;

/// Fills in `complete`, `max_severity`, `max_harm` and `verdict`.
pub(super) fn settle(
    policy: &Policy,
    row: &mut SkillRow,
    skill: &SkillFiles,
    findings: &[FindingRow],
    is_spec_error: impl Fn(&FindingRow) -> bool,
) -> Vec<CheckRow> {
    let counted = || findings.iter().filter(|finding| !finding.suppressed);
    let unread = skill
        .reports()
        .find_map(|(_, file, report)| Some(format!("{}: {}", file.row.file, report.unread.as_ref()?)));
    let is_excluded = skill.files.get(skill.skill_md).is_some_and(|file| file.is_excluded());
    let read_skill_md = row.tokens.is_some();
    row.complete = unread.is_none();
    row.max_severity = counted().map(|finding| finding.severity).max();
    row.max_harm =
        counted().filter(|finding| finding.check_id.judges_harm()).map(|finding| finding.severity).max();
    let is_judged =
        !is_excluded && CheckId::ALL.iter().all(|check| !check.judges_harm() || policy.runs(*check));
    row.verdict = match row.max_harm {
        Some(Severity::Critical) => Some(Verdict::Dangerous),
        _ if !is_judged => None,
        _ if !row.complete => Some(Verdict::Incomplete),
        Some(Severity::High) => Some(Verdict::Caution),
        _ => Some(Verdict::Safe),
    };

    let status = |check: CheckId| {
        let bar = if check.judges_harm() { Severity::High } else { Severity::Medium };
        let fails = |finding: &FindingRow| {
            finding.severity >= bar || (check == CheckId::Schema && is_spec_error(finding))
        };
        let reads_every_file = check.judges_harm() || check == CheckId::Pii;
        if !policy.runs(check) {
            (CheckStatus::Skipped, Some("switched off by the operator".to_owned()))
        } else if counted().any(|finding| finding.check_id == check && fails(finding)) {
            (CheckStatus::Failed, unread.clone().filter(|_| reads_every_file))
        } else if is_excluded {
            (CheckStatus::Skipped, Some("SKILL.md is excluded by the operator".to_owned()))
        } else if unread.is_some() && (reads_every_file || !read_skill_md) {
            (CheckStatus::Incomplete, unread.clone())
        } else {
            (CheckStatus::Passed, None)
        }
    };
    let check_row = |check: &CheckId| {
        let (status, reason) = status(*check);
        CheckRow { skill_id: row.skill_id.clone(), check_id: *check, status, reason }
    };
    CheckId::ALL.iter().map(check_row).collect()
}

/// Installing a skill brings those nested in it, so its verdict is never better than theirs.
pub fn inherit_from_nested(parent: &mut SkillRow, nested: &SkillRow) {
    parent.complete &= nested.complete;
    parent.max_harm = parent.max_harm.max(nested.max_harm);
    if parent.verdict.is_some() || nested.verdict == Some(Verdict::Dangerous) {
        parent.verdict = parent.verdict.max(nested.verdict);
    }
}
