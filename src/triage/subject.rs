//! A skill or package as alarms and decisions see it. Each thing seen has a key, which survives moves, copies
//! and edits elsewhere in the skill.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;

use super::hosts::KnownHosts;
use crate::diff::without_release;
use crate::model::{
    CREDENTIALS_CAPABILITY, FileRow, FileStatus, FindingRow, Ground, PackageRow, READS_CREDENTIALS_RULE,
    Result, SENDS_DATA_RULE, Severity, Signature, SkillRow, Verdict, row,
};
use crate::store::Run;
use crate::text::shorten;

const LONGEST_LAUNCH: usize = 200;
const CREDENTIALS_KEY: &str = "credentials";

row! {
    /// Enough of a skill to tell whether the rest is wanted.
    pub struct Glimpse {
        skill_id: String,
        digest: String,
        verdict: Option<Verdict>,
        signature: Option<Signature>,
    }
}

/// One thing that an alarm rests on.
#[derive(Clone, Default)]
pub(super) struct Item {
    pub key: String,
    pub reason: String,
    pub lines: Vec<String>,
    pub is_urgent: bool,
    /// Whether it is in the skill's own files, and not a nested skill's.
    pub is_own: bool,
}

/// A skill with those nested in it, since installing it brings them.
#[derive(Default)]
pub(super) struct Subject {
    pub skill: SkillRow,
    /// The worst first, without those that the operator suppressed.
    pub findings: Vec<FindingRow>,
    pub sends_to: BTreeSet<String>,
    reads_credentials: bool,
    unread: Vec<FileRow>,
    launches: Vec<String>,
}

pub(super) type Subjects = BTreeMap<String, Subject>;

/// `a/b/c`, `a/b`, `a`.
pub(super) fn lineage(id: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(id), |id| Some(id.rsplit_once('/')?.0))
}

pub(super) fn short_hash(parts: &[&str]) -> String {
    blake3::hash(parts.join("\0").as_bytes()).to_hex()[..24].to_owned()
}

fn host_key(host: &str) -> String {
    format!("host:{host}")
}

/// Before the `#` is what the finding does, and after it how that is worded.
pub(super) fn key_of(finding: &FindingRow) -> String {
    let [file, host] = [&finding.file, &finding.host].map(|text| text.as_deref().unwrap_or_default());
    match finding.rule.as_str() {
        SENDS_DATA_RULE if !host.is_empty() => host_key(host),
        READS_CREDENTIALS_RULE => CREDENTIALS_KEY.into(),
        rule => {
            let act = short_hash(&[finding.severity.as_str(), file, host]);
            format!("{rule}:{act}#{}", short_hash(&[finding.quote()]))
        }
    }
}

pub(super) fn act_of(key: &str) -> Option<&str> {
    Some(key.split_once('#')?.0)
}

pub(super) fn is_serious(finding: &FindingRow) -> bool {
    finding.check_id.judges_harm() && finding.severity >= Severity::High && !finding.suppressed
}

/// The skills and packages of `run` that `is_wanted` accepts.
pub(super) fn read_subjects(run: &Run, is_wanted: impl Fn(&Glimpse) -> bool) -> Result<Subjects> {
    let mut wanted = run.reader::<SkillRow, Glimpse>()?.rows_where(&is_wanted)?;
    let glimpse = |PackageRow { package_id, digest, verdict, .. }| Glimpse {
        skill_id: package_id,
        digest,
        verdict,
        signature: None,
    };
    wanted.extend(run.rows_if_any(|_| true)?.into_iter().map(glimpse).filter(is_wanted));
    let ids: HashSet<&str> = wanted.iter().map(|skill| &*skill.skill_id).collect();
    let mut subjects = Subjects::new();
    if ids.is_empty() {
        return Ok(subjects);
    }
    let is_within = |id: &str| lineage(id).any(|id| ids.contains(id));
    let mut share = |id: &str, give: &dyn Fn(&mut Subject, bool)| {
        for holder in lineage(id).filter(|holder| ids.contains(holder)) {
            give(subjects.entry(holder.into()).or_default(), holder == id);
        }
    };
    let packages = run.packages(|package| is_within(&package.package_id))?;
    for report in &packages {
        share(&report.package.package_id, &|subject, _| {
            subject.launches.extend(report.package.launches.clone())
        });
    }
    // A skill that is a plugin too comes last, so its row stands for both.
    let mut skills: Vec<SkillRow> = packages.iter().map(|report| report.package.as_skill()).collect();
    skills.extend(run.reader::<SkillRow, SkillRow>()?.rows_of_skills(is_within)?);
    for skill in &skills {
        share(&skill.skill_id, &|subject, is_own| {
            subject.sends_to.extend(skill.sends_to.iter().cloned());
            subject.reads_credentials |= skill.capabilities.iter().any(|has| has == CREDENTIALS_CAPABILITY);
            if is_own {
                subject.skill = skill.clone();
            }
        });
    }
    let of_packages = packages.iter().flat_map(|report| &report.findings).map(|row| row.0.clone());
    for finding in
        run.reader::<FindingRow, FindingRow>()?.rows_of_skills(is_within)?.into_iter().chain(of_packages)
    {
        if !finding.suppressed {
            share(&finding.skill_id, &|subject, _| subject.findings.push(finding.clone()));
        }
    }
    if skills.iter().any(|skill| !skill.complete) {
        let of_packages = packages.iter().flat_map(|report| &report.files).map(|row| row.0.clone());
        for file in
            run.reader::<FileRow, FileRow>()?.rows_of_skills(is_within)?.into_iter().chain(of_packages)
        {
            if file.reason.is_some() && file.status != FileStatus::Excluded {
                share(&file.skill_id, &|subject, _| subject.unread.push(file.clone()));
            }
        }
    }
    subjects.values_mut().for_each(|subject| subject.findings.sort_by_key(|found| -found.severity_rank));
    Ok(subjects)
}

impl Subject {
    pub fn serious_keys(&self) -> Vec<String> {
        let keys: BTreeSet<String> =
            self.findings.iter().filter(|found| is_serious(found)).map(key_of).collect();
        keys.into_iter().collect()
    }

    /// All that a person who looks at the skill can see.
    pub fn keys(&self) -> Vec<String> {
        let hosts = self.sends_to.iter().map(|host| host_key(host));
        let credentials = self.reads_credentials.then(|| CREDENTIALS_KEY.to_owned());
        let unread = self.unread_items().into_iter().map(|item| item.key);
        self.serious_keys().into_iter().chain(hosts).chain(credentials).chain(unread).collect()
    }

    /// What holds of `ground` now. `None` if the run cannot tell.
    pub fn items(&self, ground: &Ground, known: &KnownHosts) -> Option<Vec<Item>> {
        let items = match ground {
            Ground::Harm(least) => {
                let harms = |found: &&FindingRow| is_serious(found) && found.severity >= *least;
                self.findings.iter().filter(harms).map(|found| self.finding_item(found)).collect()
            }
            Ground::Credentials => Vec::from_iter(
                self.reads_credentials
                    .then(|| self.keyed_item(CREDENTIALS_KEY.into(), "reads credentials".into())),
            ),
            Ground::Host(host) | Ground::Stranger(host) => {
                Vec::from_iter(self.sends_to.contains(host).then(|| {
                    let is_urgent =
                        matches!(ground, Ground::Stranger(_)) && !known.has(&self.skill.source, host);
                    let whose = if is_urgent { "a stranger" } else { "a known host" };
                    Item {
                        is_urgent,
                        ..self.keyed_item(host_key(host), format!("sends data to {host}, {whose}"))
                    }
                }))
            }
            Ground::Signer(old) => {
                let new = self.skill.signer.as_ref().filter(|_| self.skill.signature.is_some());
                let reason = new
                    .map_or("lost its signature".into(), |new| format!("is now signed by {new}, not {old}"));
                let key = format!("signer:{}", short_hash(&[new.map_or("", String::as_str)]));
                return Some(Vec::from_iter((new != Some(old)).then(|| Item {
                    key,
                    reason,
                    is_own: true,
                    ..Item::default()
                })));
            }
            Ground::Launch(bare) => {
                let item = |launch: &String| Item {
                    key: format!("launch:{}", short_hash(&[bare])),
                    reason: "has a new or changed hook or server".into(),
                    lines: vec![shorten(launch, LONGEST_LAUNCH).into_owned()],
                    is_urgent: false,
                    is_own: true,
                };
                self.launches.iter().filter(|launch| without_release(launch) == *bare).map(item).collect()
            }
            Ground::Unread => return Some(self.unread_items()),
            Ground::Marked(_) | Ground::Campaign(_) => return None,
        };
        let was_read = self.skill.complete && self.skill.verdict.is_some();
        (was_read || !items.is_empty()).then_some(items)
    }

    fn finding_item(&self, finding: &FindingRow) -> Item {
        Item {
            key: key_of(finding),
            reason: finding.message.clone(),
            lines: vec![finding.line_within(&self.skill.skill_id)],
            is_urgent: finding.severity == Severity::Critical,
            is_own: finding.skill_id == self.skill.skill_id,
        }
    }

    fn keyed_item(&self, key: String, reason: String) -> Item {
        let behind: Vec<&FindingRow> = self.findings.iter().filter(|found| key_of(found) == key).collect();
        let lines = behind.iter().map(|found| found.line_within(&self.skill.skill_id)).collect();
        let is_own = behind.iter().any(|found| found.skill_id == self.skill.skill_id);
        Item { key, reason, lines, is_urgent: false, is_own }
    }

    fn unread_items(&self) -> Vec<Item> {
        let item = |file: &FileRow| Item {
            key: format!("unread:{}", short_hash(&[&file.file, file.digest.as_deref().unwrap_or_default()])),
            reason: "has a file that could not be read".into(),
            lines: vec![format!("{}  {}", file.file, file.reason.as_deref().unwrap_or_default())],
            is_urgent: false,
            is_own: file.skill_id == self.skill.skill_id,
        };
        match (self.skill.complete, &self.unread[..]) {
            (true, _) => Vec::new(),
            (false, []) => {
                vec![Item {
                    key: "unread".into(),
                    reason: "could not be read in full".into(),
                    ..Item::default()
                }]
            }
            (false, files) => files.iter().map(item).collect(),
        }
    }
}
