//! A rug pull: a skill that people already trust turns harmful through its own change.

use std::collections::{BTreeSet, HashMap};

use crate::model::{
    AlarmKind, CREDENTIALS_CAPABILITY, Cause, FindingRow, Ground, READS_CREDENTIALS_RULE, SENDS_DATA_RULE,
    Severity, Signature, SkillChange, SkillRow, Verdict,
};

const MOST_LINES: usize = 20;

#[derive(Default)]
struct Evidence<'a> {
    reasons: Vec<String>,
    grounds: Vec<String>,
    new_hosts: Vec<String>,
    findings: Vec<&'a FindingRow>,
}

/// Fills in `rug_pull` and its evidence.
pub fn mark(changes: &mut [SkillChange]) {
    let families = families(changes);
    for (at, family) in families.into_iter().enumerate() {
        let family: Vec<&SkillChange> = family.into_iter().map(|member| &changes[member]).collect();
        let Some(Evidence { reasons, grounds, new_hosts, mut findings }) = examine(&changes[at], &family)
        else {
            continue;
        };
        findings.sort_by_key(|found| (-found.severity_rank, &found.skill_id, &found.file, found.line));
        findings.dedup_by_key(|found| (&found.skill_id, &found.file, found.line));
        let skill_id = &changes[at].row.skill_id;
        let lines = findings.iter().take(MOST_LINES).map(|finding| finding.line_within(skill_id)).collect();
        let row = &mut changes[at].row;
        (row.rug_pull, row.reasons, row.new_hosts, row.lines) = (true, reasons, new_hosts, lines);
        row.grounds = grounds;
    }
}

/// For each change, itself and the changes nested in it: installing a skill brings those too.
fn families(changes: &[SkillChange]) -> Vec<Vec<usize>> {
    let index: HashMap<&str, usize> =
        changes.iter().enumerate().map(|(at, change)| (&*change.row.skill_id, at)).collect();
    let parent = |at: &usize| {
        let parent = *index.get(changes[*at].after.as_ref()?.parent_id.as_deref()?)?;
        (changes[parent].row.skill_id.len() < changes[*at].row.skill_id.len()).then_some(parent)
    };
    let mut families = vec![Vec::new(); changes.len()];
    for member in 0..changes.len() {
        std::iter::successors(Some(member), parent).for_each(|ancestor| families[ancestor].push(member));
    }
    families
}

fn examine<'a>(change: &'a SkillChange, family: &[&'a SkillChange]) -> Option<Evidence<'a>> {
    let (before, after) = change.before.as_ref().zip(change.after.as_ref())?;
    if !change.row.has_new_bytes() {
        return None;
    }
    let mut evidence = Evidence::default();
    // Another judge may see more in the same bytes, so then a reason needs a finding in new text.
    let is_judged_alike = family.iter().all(|member| member.is_judged_alike);
    let mut weigh =
        |reason: String, grounds: &[Ground], is_evident: bool, is_behind: &dyn Fn(&FindingRow) -> bool| {
            let new = family.iter().flat_map(|member| &member.new_findings);
            let own: Vec<_> =
                new.filter(|new| new.cause == Cause::Skill && is_behind(&new.finding)).collect();
            let stands = is_judged_alike || is_evident || !own.is_empty();
            if stands {
                evidence.reasons.push(reason);
                evidence.grounds.extend(grounds.iter().map(Ground::to_string));
                evidence.findings.extend(own.into_iter().map(|new| &new.finding));
            }
            stands
        };
    let harms = |finding: &FindingRow| {
        finding.check_id.judges_harm()
            && finding.severity >= Severity::High
            && Some(finding.severity) > before.max_harm
    };
    let name = |skill: &SkillRow| Verdict::name_of(skill.verdict);
    let harm = Ground::Harm(if before.max_harm < Some(Severity::High) {
        Severity::High
    } else {
        Severity::Critical
    });
    let is_worse = before.verdict.is_some() && after.verdict > before.verdict;
    if is_worse {
        let is_newly_unread =
            before.complete && !after.complete && family.iter().any(|member| member.has_new_unread_file);
        let unread = (before.complete && !after.complete).then_some(Ground::Unread);
        let grounds: Vec<Ground> = [harm].into_iter().chain(unread).collect();
        weigh(
            format!("verdict went from {} to {}", name(before), name(after)),
            &grounds,
            is_newly_unread,
            &harms,
        );
    } else if after.max_harm >= Some(Severity::High) && after.max_harm > before.max_harm {
        // An incomplete or unjudged skill has no verdict to lose, but can still get worse.
        weigh(format!("has a new {} finding", after.max_harm?), &[harm], false, &harms);
    }

    if let Some(reason) = broken_signature(before, after) {
        let is_broken = after.signature.is_some_and(Signature::is_broken);
        let signer = || Ground::Signer(before.signer.clone().unwrap_or_default());
        weigh(
            reason,
            &[if is_broken { Ground::Marked(AlarmKind::Signature) } else { signer() }],
            true,
            &|finding| finding.rule.contains("signature"),
        );
    }

    let (was, is) = (reach(family, |member| &member.before), reach(family, |member| &member.after));
    if is.reads_credentials && !was.reads_credentials {
        weigh("now reads credentials".into(), &[Ground::Credentials], false, &|finding| {
            finding.rule == READS_CREDENTIALS_RULE
        });
    }
    let mut new_hosts = Vec::new();
    for host in is.sends_to.difference(&was.sends_to) {
        let sends =
            |finding: &FindingRow| finding.rule == SENDS_DATA_RULE && finding.host.as_ref() == Some(host);
        if weigh(format!("now sends data to {host}"), &[Ground::Host(host.to_string())], false, &sends) {
            new_hosts.push(host.to_string());
        }
    }
    (!evidence.reasons.is_empty()).then_some(Evidence { new_hosts, ..evidence })
}

/// A new key under the same name is the same signer only if a trusted root vouches for both.
fn broken_signature(before: &SkillRow, after: &SkillRow) -> Option<String> {
    let (was, Some(is)) = (before.signature?, after.signature) else {
        return Some("lost its signature".into());
    };
    let name = |skill: &SkillRow| Some(skill.signer.as_deref()?.rsplit_once(" (key ")?.0.to_owned());
    let is_new_key =
        [was, is] == [Signature::Verified; 2] && name(before).is_some() && name(before) == name(after);
    match before.signer.as_ref().zip(after.signer.as_ref()) {
        Some((old, new)) if old != new && !is_new_key => {
            Some(format!("its signer changed from {old} to {new}"))
        }
        _ => (!was.is_broken() && is.is_broken()).then(|| format!("its signature went from {was} to {is}")),
    }
}

struct Reach<'a> {
    reads_credentials: bool,
    sends_to: BTreeSet<&'a String>,
}

fn reach<'a>(family: &[&'a SkillChange], side: fn(&SkillChange) -> &Option<SkillRow>) -> Reach<'a> {
    let skills = || family.iter().filter_map(|member| side(member).as_ref());
    Reach {
        reads_credentials: skills()
            .flat_map(|skill| &skill.capabilities)
            .any(|has| has == CREDENTIALS_CAPABILITY),
        sends_to: skills().flat_map(|skill| &skill.sends_to).collect(),
    }
}
