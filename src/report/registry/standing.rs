//! Each skill's alarms, decision and second opinion, for the page and the site.

use foldhash::HashMap;

use crate::model::{AlarmRow, DecisionKind, DecisionRow, ReviewRow};

/// What the page's list can be filtered by. The first is none of them.
pub const STATUSES: [&str; 4] = ["", "open", "blocked", "accepted"];

pub struct Standing<'a> {
    alarms: HashMap<&'a str, Vec<&'a AlarmRow>>,
    decisions: &'a HashMap<String, DecisionRow>,
    opinions: &'a HashMap<String, ReviewRow>,
}

impl<'a> Standing<'a> {
    pub fn of(
        alarms: &'a [AlarmRow],
        decisions: &'a HashMap<String, DecisionRow>,
        opinions: &'a HashMap<String, ReviewRow>,
    ) -> Self {
        let mut by_id = HashMap::<&str, Vec<&AlarmRow>>::default();
        for alarm in alarms {
            alarm.members().for_each(|id| by_id.entry(id).or_default().push(alarm));
        }
        Self { alarms: by_id, decisions, opinions }
    }

    pub fn alarms_of(&self, id: &str) -> &[&'a AlarmRow] {
        self.alarms.get(id).map_or(&[], Vec::as_slice)
    }

    pub fn decision_on(&self, id: &str) -> Option<&'a DecisionRow> {
        self.decisions.get(id)
    }

    pub fn opinion_on(&self, digest: &str) -> Option<&'a ReviewRow> {
        self.opinions.get(digest)
    }

    pub fn has_news_of(&self, id: &str) -> bool {
        self.alarms.contains_key(id) || self.decisions.contains_key(id)
    }

    /// A place in [`STATUSES`].
    pub fn status_of(&self, id: &str) -> usize {
        match self.decision_on(id).map(|row| row.decision) {
            _ if self.alarms_of(id).iter().any(|alarm| alarm.is_open()) => 1,
            Some(DecisionKind::Block) => 2,
            Some(_) => 3,
            None => 0,
        }
    }
}
