//! What is said of a skill beyond its findings: by `dedupe`, its signature, or a model.

use std::collections::BTreeMap;

use super::subject::{Glimpse, Item, Subject};
use crate::model::{AlarmKind, ClusterRow, DedupeRow, Result};
use crate::store::{Run, Store};

#[derive(Default)]
pub(super) struct Marks {
    /// `None` if `dedupe` has not seen the run.
    tampered: Option<BTreeMap<String, ClusterRow>>,
}

impl Marks {
    pub const KINDS: [AlarmKind; 1] = [AlarmKind::Tampered];

    pub fn read(store: &Store, run: &Run) -> Result<Self> {
        let mut marks = Self::default();
        let deduped = store.dedupe_table::<DedupeRow, DedupeRow>()?.rows_where(|row| row.run_id == run.id)?;
        if !deduped.is_empty() {
            let rows = store.dedupe_table::<ClusterRow, ClusterRow>()?.rows_where(|row| row.tampered)?;
            marks.tampered = Some(rows.into_iter().map(|row| (row.skill_id.clone(), row)).collect());
        }
        Ok(marks)
    }

    pub fn concern(&self, skill: &Glimpse) -> bool {
        self.tampered.as_ref().is_some_and(|tampered| tampered.contains_key(&skill.skill_id))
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
            _ => return None,
        };
        Some(Vec::from_iter(found))
    }
}
