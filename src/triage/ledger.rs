//! The record of decisions, and what it comes to for one skill.

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::subject::{act_of, lineage};
use crate::model::{AlarmRow, AlarmStatus, DecisionKind, DecisionRow, Result, Urgency};
use crate::store::Store;

#[derive(Default)]
pub(super) struct Ledger {
    /// Oldest first.
    pub rows: Vec<DecisionRow>,
    /// The rows by each skill id, digest and alarm id that they name.
    index: HashMap<String, Vec<usize>>,
    pub now: Timestamp,
}

impl Ledger {
    pub fn read(store: &Store) -> Result<Self> {
        let mut ledger = Self { now: Timestamp::now(), ..Self::default() };
        store.triage_table()?.into_iter().for_each(|row| ledger.append(row));
        Ok(ledger)
    }

    pub fn append(&mut self, row: DecisionRow) {
        for name in [&row.skill_id, &row.digest].into_iter().chain(&row.copies).chain(&row.alarm_ids) {
            self.index.entry(name.clone()).or_default().push(self.rows.len());
        }
        self.rows.push(row);
    }

    /// The decisions on this skill, on one that holds it, on the same bytes, or on one of its alarms.
    pub fn about(&self, id: &str, digest: &str, alarm_ids: &[&str]) -> Vec<&DecisionRow> {
        let names = lineage(id).chain([digest]).chain(alarm_ids.iter().copied());
        let mut places: Vec<usize> =
            names.filter_map(|name| self.index.get(name)).flatten().copied().collect();
        places.sort_unstable();
        places.dedup();
        places.into_iter().map(|at| &self.rows[at]).collect()
    }

    pub fn standing(&self, id: &str, digest: &str, alarm_ids: &[&str]) -> Standing<'_> {
        let mut standing = Standing::default();
        for row in self.about(id, digest, alarm_ids) {
            let is_from_above =
                |row: &DecisionRow| row.skill_id != id && lineage(id).any(|it| it == row.skill_id);
            // Accepting a plugin does not unblock a skill in it.
            let has_own_block =
                standing.whole.is_some_and(|it| it.decision == DecisionKind::Block && !is_from_above(it));
            if has_own_block && is_from_above(row) {
                continue;
            }
            if row.finding.is_none() {
                standing = Standing::default();
            }
            standing.last = Some(row);
            let is_in_force = row.decision != DecisionKind::Reopen && !row.has_expired(self.now);
            if !is_in_force {
                standing.ended = Some(row);
                for key in &row.covers {
                    standing.by_key.remove(&**key);
                }
                continue;
            }
            standing.whole = standing.whole.or(row.finding.is_none().then_some(row));
            standing.by_key.extend(row.covers.iter().map(|key| (&**key, row)));
            standing.seen.extend(row.seen.iter().map(String::as_str));
        }
        standing
    }

    /// Sets a live alarm's status, urgency and note. Gives the time of a decision that no longer closes it.
    pub fn settle(&self, alarm: &mut AlarmRow) -> Option<Timestamp> {
        let standing = self.standing(&alarm.skill_id, &alarm.digest, &[&alarm.alarm_id]);
        let has_news = !standing.by_key.is_empty() || standing.whole.is_some();
        let has_news = has_news
            && alarm.evidence.iter().chain(&alarm.serious).any(|key| !standing.seen.contains(&**key));
        let is_decided = standing.last.is_some()
            && !has_news
            && alarm.evidence.iter().all(|key| standing.by_key.contains_key(&**key));
        let deciding = alarm.evidence.iter().filter_map(|key| standing.by_key.get(&**key).copied());
        let closing = standing
            .block(&alarm.evidence)
            .or(deciding.max_by_key(|row| row.decided_at))
            .filter(|_| is_decided);
        alarm.status = match closing.map(|row| row.decision) {
            None => AlarmStatus::Open,
            Some(DecisionKind::Block) => AlarmStatus::Blocked,
            Some(_) => AlarmStatus::Accepted,
        };
        let is_urgent = if is_decided { !alarm.urgent.is_empty() } else { standing.leaves_urgent(alarm) };
        alarm.urgency = if is_urgent { Urgency::Act } else { Urgency::Look };
        alarm.note = match (closing, standing.ended) {
            (Some(row), _) => Some(row.summary()),
            _ if has_news => {
                standing.last.map(|row| format!("something is new since it was {}", row.summary()))
            }
            (_, Some(row)) if row.decision == DecisionKind::Reopen => Some(row.summary()),
            (_, ended) => ended.map(|row| format!("expired; it was {}", row.summary())),
        };
        standing.last.filter(|_| !is_decided && alarm.note.is_some()).map(|row| row.decided_at)
    }
}

/// A later decision replaces an earlier one, even once it has expired itself.
#[derive(Default)]
pub(super) struct Standing<'a> {
    pub last: Option<&'a DecisionRow>,
    /// The one in force that is about the whole skill.
    pub whole: Option<&'a DecisionRow>,
    by_key: HashMap<&'a str, &'a DecisionRow>,
    seen: HashSet<&'a str>,
    /// The last reopening or expiry.
    ended: Option<&'a DecisionRow>,
}

impl<'a> Standing<'a> {
    /// The block on the skill, or on one of the things that it has.
    pub fn block(&self, keys: &[String]) -> Option<&'a DecisionRow> {
        let of_keys = keys.iter().filter_map(|key| self.by_key.get(&**key).copied());
        self.whole.into_iter().chain(of_keys).find(|row| row.decision == DecisionKind::Block)
    }

    pub fn accepted_keys(&self) -> impl Iterator<Item = (&'a str, &'a DecisionRow)> {
        self.by_key
            .iter()
            .filter(|(_, row)| row.decision == DecisionKind::Accept)
            .map(|(key, row)| (*key, *row))
    }

    /// A finding that takes the place of a decided one, and does the same to the same host, is not urgent.
    fn leaves_urgent(&self, alarm: &AlarmRow) -> bool {
        let there: HashSet<&str> = alarm.evidence.iter().map(String::as_str).collect();
        let mut replaced: Vec<&str> =
            self.by_key.keys().filter(|key| !there.contains(*key)).filter_map(|key| act_of(key)).collect();
        alarm.urgent.iter().filter(|key| !self.by_key.contains_key(&***key)).any(|key| {
            let place = replaced.iter().position(|act| Some(*act) == act_of(key));
            place.map(|at| replaced.swap_remove(at)).is_none()
        })
    }
}
