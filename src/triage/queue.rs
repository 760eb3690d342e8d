//! The alarms as they stand at this moment, in the order to read them.

use std::cmp::Reverse;

use foldhash::HashSet;

use super::ledger::Ledger;
use crate::model::{AlarmRow, DecisionRow, Opinion, Result, Urgency};
use crate::store::Store;

#[derive(Default)]
pub struct Queue {
    /// Open ones first; of those, `act` before `look`, then by a model's opinion, then the newest.
    pub alarms: Vec<AlarmRow>,
    pub(super) ledger: Ledger,
    /// The ids of the open alarms that no webhook has been told of as they are now.
    pub(super) untold: HashSet<String>,
}

impl Queue {
    pub fn read(store: &Store) -> Result<Self> {
        let mut queue =
            Self { alarms: store.triage_table()?, ledger: Ledger::read(store)?, ..Self::default() };
        queue.settle();
        Ok(queue)
    }

    pub(super) fn settle(&mut self) {
        self.untold.clear();
        for alarm in self.alarms.iter_mut().filter(|alarm| alarm.is_live()) {
            let outlived = self.ledger.settle(alarm);
            let was_told = alarm.notified_at > outlived
                && alarm.notified_urgency.is_some_and(|told| told <= alarm.urgency);
            self.untold.extend((alarm.is_open() && !was_told).then(|| alarm.alarm_id.clone()));
        }
        self.alarms.sort_by_cached_key(|alarm| {
            let doubt = alarm.opinion.map_or(1, |opinion| if opinion == Opinion::Harmful { 0 } else { 2 });
            (alarm.status, alarm.urgency, doubt, Reverse(alarm.opened_at), alarm.kind, alarm.skill_id.clone())
        });
    }

    pub fn open(&self) -> impl Iterator<Item = &AlarmRow> {
        self.alarms.iter().filter(|alarm| alarm.is_open())
    }

    /// What `--fail-on open-alarm` fails on.
    pub fn skills_to_act_on(&self) -> Vec<String> {
        let (mut seen, urgent) =
            (HashSet::default(), self.open().filter(|alarm| alarm.urgency == Urgency::Act));
        urgent.map(|alarm| &alarm.skill_id).filter(|id| seen.insert(*id)).cloned().collect()
    }

    /// Every decision, oldest first.
    pub fn decisions(&self) -> &[DecisionRow] {
        &self.ledger.rows
    }

    pub fn alarms_of(&self, id: &str) -> Vec<&AlarmRow> {
        self.alarms.iter().filter(|alarm| alarm.members().any(|member| member == id)).collect()
    }

    pub fn decisions_on(&self, id: &str, digest: &str) -> Vec<&DecisionRow> {
        let alarm_ids: Vec<&str> = self.alarms_of(id).into_iter().map(|alarm| &*alarm.alarm_id).collect();
        self.ledger.about(id, digest, &alarm_ids)
    }
}
