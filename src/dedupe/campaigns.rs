//! Skills that share a download address or a receiving host with a critical finding.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::addresses::{Address, is_placeholder};
use super::precedence::Precedence;
use super::signs::Signs;
use crate::index::Corpus;
use crate::model::{CampaignRow, Confidence, FindingRow, Severity};

/// What ties the finding's skill to others, if anything does.
fn address_of(finding: &FindingRow) -> Option<String> {
    match Address::of(finding) {
        Address::Host(host) if !is_placeholder(host) => Some(host.into()),
        Address::Path(host, path) => Some(format!("{host}/{path}")),
        _ => None,
    }
}

/// By address, the largest campaign first, and within it the worst skill.
pub fn campaigns(corpus: &Corpus, signs: &Signs, precedence: &Precedence) -> Vec<CampaignRow> {
    let is_critical = |finding: &FindingRow| finding.severity == Severity::Critical;
    let seeds = signs.with_hosts.iter().filter(|(_, finding)| is_critical(finding));
    let mut users: BTreeMap<String, BTreeMap<usize, Option<&FindingRow>>> =
        seeds.filter_map(|(_, finding)| Some((address_of(finding)?, BTreeMap::new()))).collect();
    let hosts: HashSet<String> =
        users.keys().filter_map(|address| Some(address.split('/').next()?.into())).collect();
    for (at, skill) in corpus.skills.iter().enumerate() {
        for host in &skill.hosts {
            users.get_mut(host).and_then(|users| users.insert(at, None));
        }
    }
    for (at, finding) in &signs.with_hosts {
        let is_use = finding.confidence != Some(Confidence::Low)
            && finding.host.iter().any(|host| hosts.contains(host));
        if let Some(users) =
            is_use.then(|| address_of(finding)).flatten().and_then(|address| users.get_mut(&address))
        {
            let worst = users.entry(*at).or_default();
            *worst = worst.filter(|worst| worst.severity >= finding.severity).or(Some(finding));
        }
    }
    // What a trusted source uses in the open is well known too.
    let vouches = |(at, finding): (&usize, &Option<&FindingRow>)| {
        precedence.is_vouched_for(&corpus.skills[*at]) && !finding.is_some_and(is_critical)
    };
    let mut found: Vec<_> =
        users.into_iter().filter(|(_, users)| users.len() > 1 && !users.iter().any(vouches)).collect();
    found.sort_by_key(|(_, users)| std::cmp::Reverse(users.len()));
    let mut rows = Vec::new();
    for (address, users) in found {
        let start = rows.len();
        rows.extend(users.into_iter().map(|(at, finding)| CampaignRow {
            address: address.clone(),
            skill_id: corpus.skills[at].skill_id.clone(),
            verdict: corpus.skills[at].verdict,
            critical: finding.is_some_and(is_critical),
            rule: finding.map(|finding| finding.rule.clone()),
            file: finding.and_then(|finding| finding.file.clone()),
            line: finding.and_then(|finding| finding.line),
        }));
        rows[start..].sort_by_key(|row| std::cmp::Reverse((row.critical, row.verdict)));
    }
    rows
}
