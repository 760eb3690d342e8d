//! What the candidate has that the baseline did not: findings, capabilities and hosts.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::Kind;
use super::judgement::{Check, Outcome};
use super::version::{Version, WRAPPER, path_in};
use crate::model::{CheckId, FindingRow, Severity, SkillRow, Verdict};
use crate::report::style::counted;

pub fn checks(old: &Version, new: &Version, kind: Kind) -> [Check; 3] {
    let hosts = |skill: &SkillRow| {
        skill
            .hosts
            .iter()
            .cloned()
            .chain(skill.sends_to.iter().map(|host| format!("sends data to {host}")))
            .collect()
    };
    [
        check_findings(old, new, kind),
        check_none_added("capabilities", old, new, |skill| skill.capabilities.clone()),
        check_none_added("hosts", old, new, hosts),
    ]
}

fn check_none_added(
    check: &'static str,
    old: &Version,
    new: &Version,
    of: impl Fn(&SkillRow) -> Vec<String>,
) -> Check {
    let all = |version: &Version| -> BTreeSet<String> {
        version.reports.iter().flat_map(|it| of(&it.skill)).collect()
    };
    let added: Vec<String> = all(new).difference(&all(old)).cloned().collect();
    let reason = if added.is_empty() { "none added".into() } else { format!("{} added", added.len()) };
    Check::passed_if(check, added.is_empty(), reason).with(added)
}

fn is_about_harm(finding: &FindingRow) -> bool {
    matches!(finding.check_id, CheckId::Security | CheckId::Secrets | CheckId::Unicode | CheckId::Pii)
}

/// Each finding that counts, with its file. Advice at `info` does not, nor does the form of the
/// skill that a description is wrapped in.
fn counted_findings(version: &Version, kind: Kind) -> impl Iterator<Item = (String, &FindingRow)> {
    let all = version.reports.iter().flat_map(|report| {
        report
            .findings
            .iter()
            .map(move |finding| (path_in(report, finding.file.as_deref().unwrap_or("")), finding))
    });
    all.filter(move |(_, finding)| {
        !finding.suppressed
            && (is_about_harm(finding) || (kind == Kind::Skill && finding.severity > Severity::Info))
    })
}

/// A reworded line with its old fault of form is the same finding. One about harm must keep its text.
fn identity<'a>(file: &str, finding: &'a FindingRow) -> (String, &'a str, Severity, Option<&'a str>) {
    let excerpt = finding.excerpt.as_ref().filter(|_| is_about_harm(finding));
    (file.into(), &finding.rule, finding.severity, excerpt.map(|excerpt| excerpt.as_str()))
}

fn check_findings(old: &Version, new: &Version, kind: Kind) -> Check {
    let mut unmatched: HashMap<_, i64> = HashMap::default();
    counted_findings(old, kind)
        .for_each(|(file, finding)| *unmatched.entry(identity(&file, finding)).or_default() += 1);
    let mut added: Vec<_> = counted_findings(new, kind).collect();
    added.retain(|(file, finding)| {
        let left = unmatched.entry(identity(file, finding)).or_default();
        *left -= 1;
        *left < 0
    });
    added.sort_by_key(|(_, finding)| std::cmp::Reverse(finding.severity));
    let describe = |(file, finding): &(String, &FindingRow)| {
        let place = match (kind, finding.line) {
            (Kind::Skill, Some(line)) => format!("{file}:{line}"),
            (Kind::Skill, None) => file.clone(),
            (_, line) => format!("line {}", (line.unwrap_or(0) - WRAPPER.lines().count() as i64).max(1)),
        };
        format!("{} {} {place}: {}", finding.severity, finding.rule, finding.message)
    };
    let check = |outcome, reason: &str| Check::new("findings", outcome, reason);
    match new.reports[0].skill.verdict {
        _ if !added.is_empty() => {
            let reason = format!("{} added", counted(added.len() as u64, "finding"));
            check(Outcome::Failed, &reason).with(added.iter().map(describe))
        }
        Some(Verdict::Dangerous) => {
            check(Outcome::Failed, "none added, but the candidate is still dangerous")
        }
        Some(Verdict::Incomplete) => check(Outcome::Incomplete, "part of the candidate could not be read"),
        None => check(Outcome::Incomplete, "a check for harm is switched off"),
        Some(Verdict::Safe | Verdict::Caution) => check(Outcome::Passed, "none added"),
    }
}
