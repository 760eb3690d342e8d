//! What is said of a skill beyond its findings: by `dedupe`, its signature, or a model.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::subject::{Glimpse, Item, Subject, Subjects, short_hash};
use crate::model::{AlarmKind, ClusterRow, DedupeRow, Opinion, Result, ReviewRow};
use crate::store::{Run, Store};

#[derive(Default)]
pub(super) struct Marks {
    /// `None` if `dedupe` has not seen the run.
    tampered: Option<BTreeMap<String, ClusterRow>>,
    /// The digests that a model calls harmful.
    accused: HashSet<String>,
    opinions: HashMap<String, ReviewRow>,
}

impl Marks {
    pub const KINDS: [AlarmKind; 2] = [AlarmKind::Tampered, AlarmKind::Opinion];

    pub fn read(store: &Store, run: &Run) -> Result<Self> {
        let mut marks = Self::default();
        let deduped = store.dedupe_table::<DedupeRow, DedupeRow>()?.rows_where(|row| row.run_id == run.id)?;
        if !deduped.is_empty() {
            let rows = store.dedupe_table::<ClusterRow, ClusterRow>()?.rows_where(|row| row.tampered)?;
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
        self.accused.contains(&skill.digest)
            || self.tampered.as_ref().is_some_and(|tampered| tampered.contains_key(&skill.skill_id))
    }

    pub fn original_of(&self, id: &str) -> Option<&String> {
        self.tampered.as_ref()?.get(id)?.original.as_ref()
    }

    pub fn originals(&self) -> impl Iterator<Item = &String> {
        self.tampered.iter().flatten().filter_map(|(_, row)| row.original.as_ref())
    }

    /// `None` if nobody has looked.
    pub fn items(&self, kind: AlarmKind, subject: &Subject) -> Option<Vec<Item>> {
        let item = |key: String, reason, lines| Item { key, reason, lines, is_urgent: false, is_own: true };
        let found = match kind {
            AlarmKind::Tampered => self.tampered.as_ref()?.get(&subject.skill.skill_id).map(|row| {
                let original = row.original.as_deref().unwrap_or("another skill");
                item(kind.to_string(), format!("copies {original}: {}", row.reasons.join("; ")), Vec::new())
            }),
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
