//! What is said of a skill beyond its findings: by `dedupe`, its signature, or a model.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::subject::{Glimpse, Item, Subject, Subjects, short_hash};
use crate::model::{
    AlarmKind, CampaignRow, ClusterRow, DedupeRow, FindingRow, Opinion, Result, ReviewRow, Signature, Verdict,
};
use crate::report::style::counted;
use crate::store::{Run, Store};

#[derive(Default)]
pub(super) struct Marks {
    /// `None` if `dedupe` has not seen the run.
    tampered: Option<BTreeMap<String, ClusterRow>>,
    /// By address, each with its worst skill first.
    campaigns: BTreeMap<String, Vec<CampaignRow>>,
    /// The digests that a model calls harmful.
    accused: HashSet<String>,
    opinions: HashMap<String, ReviewRow>,
}

impl Marks {
    pub const KINDS: [AlarmKind; 3] = [AlarmKind::Tampered, AlarmKind::Signature, AlarmKind::Opinion];

    pub fn read(store: &Store, run: &Run) -> Result<Self> {
        let mut marks = Self::default();
        let deduped = store.dedupe_table::<DedupeRow, DedupeRow>()?.rows_where(|row| row.run_id == run.id)?;
        if !deduped.is_empty() {
            for row in store.campaigns()? {
                marks.campaigns.entry(row.address.clone()).or_default().push(row);
            }
            let rows = store.tampered()?;
            marks.tampered = Some(rows.into_iter().map(|row| (row.skill_id.clone(), row)).collect());
        }
        let accusations = store.reviews(|row| row.opinion == Some(Opinion::Harmful))?;
        marks.accused = accusations.into_iter().map(|row| row.digest).collect();
        Ok(marks)
    }

    pub fn read_opinions(&mut self, store: &Store, subjects: &Subjects) -> Result<()> {
        let digests: HashSet<&str> = subjects.values().map(|subject| &*subject.skill.digest).collect();
        self.opinions = store.opinions(|digest| digests.contains(digest))?;
        Ok(())
    }

    pub fn opinion_on(&self, subject: &Subject) -> Option<&ReviewRow> {
        self.opinions.get(&subject.skill.digest)
    }

    pub fn concern(&self, skill: &Glimpse) -> bool {
        skill.signature.is_some_and(Signature::is_broken)
            || self.accused.contains(&skill.digest)
            || self.tampered.as_ref().is_some_and(|tampered| tampered.contains_key(&skill.skill_id))
    }

    pub fn original_of(&self, id: &str) -> Option<&String> {
        self.tampered.as_ref()?.get(id)?.original.as_ref()
    }

    /// The other skills that their alarms need.
    pub fn named(&self) -> impl Iterator<Item = &String> {
        let originals = self.tampered.iter().flatten().filter_map(|(_, row)| row.original.as_ref());
        originals.chain(self.campaigns().map(|(_, worst)| worst))
    }

    /// Each one's address and worst skill.
    pub fn campaigns(&self) -> impl Iterator<Item = (&String, &String)> {
        self.campaigns.iter().map(|(address, members)| (address, &members[0].skill_id))
    }

    /// One for each member, if `subject` is among them.
    pub fn campaign_items(&self, address: &str, subject: &Subject) -> Option<Vec<Item>> {
        self.tampered.as_ref()?;
        let has_it =
            |members: &&Vec<CampaignRow>| members.iter().any(|row| row.skill_id == subject.skill.skill_id);
        let members = self.campaigns.get(address).filter(has_it).map_or(&[][..], Vec::as_slice);
        let item = |row: &CampaignRow| Item {
            key: format!("campaign:{}", short_hash(&[address, &row.skill_id])),
            reason: format!("{} use {address}", counted(members.len() as u64, "skill")),
            lines: vec![format!("{}  {}", row.skill_id, Verdict::name_of(row.verdict))],
            ..Item::default()
        };
        Some(members.iter().map(item).collect())
    }

    /// `None` if nobody has looked.
    pub fn items(&self, kind: AlarmKind, subject: &Subject) -> Option<Vec<Item>> {
        let item = |key: String, reason, lines| Item { key, reason, lines, is_urgent: false, is_own: true };
        let found = match kind {
            AlarmKind::Tampered => self.tampered.as_ref()?.get(&subject.skill.skill_id).map(|row| {
                let original = row.original.as_deref().unwrap_or("another skill");
                item(kind.to_string(), format!("copies {original}"), row.reasons.clone())
            }),
            AlarmKind::Signature => {
                subject.skill.signature.filter(|status| status.is_broken()).map(|status| {
                    let behind = subject.findings.iter().filter(|found| is_of_signature(found));
                    let lines = behind.map(|found| found.line_within(&subject.skill.skill_id)).collect();
                    item(kind.to_string(), format!("its signature is {status}"), lines)
                })
            }
            AlarmKind::Opinion => {
                let row = self.opinion_on(subject)?;
                let (file, quote) =
                    (row.file.as_deref().unwrap_or("."), row.quote.as_ref().map_or("", |it| it.as_str()));
                let place = row.line.map_or(file.into(), |line| format!("{file}:{line}"));
                let key = format!("{kind}:{}", short_hash(&[file, quote]));
                let reason = format!("{} calls it harmful: {}", row.model, row.reason);
                (row.opinion == Some(Opinion::Harmful))
                    .then(|| item(key, reason, vec![format!("{place}  {quote}")]))
            }
            _ => return None,
        };
        Some(Vec::from_iter(found))
    }
}

pub(super) fn is_of_signature(finding: &FindingRow) -> bool {
    finding.rule.contains("signature")
}
