//! What becomes of the alarms that there are, given a run.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::hosts::KnownHosts;
use super::marks::Marks;
use super::subject::{Item, Subject, Subjects, short_hash};
use crate::model::{AlarmRow, AlarmStatus, Ground};

const MOST_REASONS: usize = 6;
const MOST_LINES: usize = 20;

/// What one run shows of the skills that matter.
pub(super) struct Scene<'a> {
    pub run_id: &'a str,
    pub time: Timestamp,
    pub sources: Vec<String>,
    pub subjects: Subjects,
    pub marks: Marks,
    pub known: &'a KnownHosts,
    /// From a skill's old id to its new one.
    pub moves: HashMap<&'a String, &'a String>,
}

impl Scene<'_> {
    /// `None` if the run cannot tell.
    pub fn items(&self, subject: &Subject, ground: &Ground) -> Option<Vec<Item>> {
        match ground {
            Ground::Marked(kind) => self.marks.items(*kind, subject),
            Ground::Campaign(address) => self.marks.campaign_items(address, subject),
            _ => subject.items(ground, self.known),
        }
    }

    fn may_hold(&self, subject: &Subject, ground: &Ground) -> bool {
        self.items(subject, ground).is_none_or(|items| !items.is_empty())
    }

    pub fn alarm_id(&self, parts: &[&str]) -> String {
        format!("a{}", &short_hash(&[parts, &[self.run_id]].concat())[..12])
    }

    /// The alarm as it stands now, then one more for each of its copies that has gone its own way.
    pub fn follow(&self, mut alarm: AlarmRow) -> Vec<AlarmRow> {
        if alarm.status == AlarmStatus::Cleared {
            return vec![alarm];
        }
        let grounds = Ground::all_of(&alarm.grounds);
        let (mut groups, mut is_any_there) = (Vec::<(String, Vec<String>)>::new(), false);
        for id in alarm.members().map(|id| self.moves.get(id).copied().unwrap_or(id)) {
            let is_scanned = self.sources.iter().any(|source| id.split('/').next() == Some(source));
            let subject = self.subjects.get(id);
            is_any_there |= subject.is_some();
            let digest = match subject {
                Some(subject) if grounds.iter().any(|ground| self.may_hold(subject, ground)) => {
                    &subject.skill.digest
                }
                None if !is_scanned && alarm.is_live() => &alarm.digest,
                _ => continue,
            };
            match groups.iter_mut().find(|(known, _)| known == digest) {
                Some((_, ids)) => ids.push(id.clone()),
                None => groups.push((digest.clone(), vec![id.clone()])),
            }
        }
        if groups.is_empty() {
            alarm.status = if is_any_there { AlarmStatus::Cleared } else { AlarmStatus::Removed };
            alarm.closed_at.get_or_insert(self.time);
            return vec![alarm];
        }
        let part = |(at, (digest, mut copies)): (usize, (String, Vec<String>))| {
            let skill_id = copies.remove(0);
            let alarm_id =
                if at == 0 { alarm.alarm_id.clone() } else { self.alarm_id(&[&alarm.alarm_id, &skill_id]) };
            let (status, closed_at) = (AlarmStatus::Open, None);
            AlarmRow { alarm_id, skill_id, copies, digest, status, closed_at, ..alarm.clone() }
        };
        groups.into_iter().enumerate().map(part).collect()
    }

    /// Brings a live alarm's evidence up to date. What the run cannot tell stays as it was.
    pub fn describe(&self, alarm: &mut AlarmRow) {
        let subjects: Vec<&Subject> = alarm.members().filter_map(|id| self.subjects.get(id)).collect();
        let Some(first) = subjects.first() else { return };
        let (mut grounds, mut items, mut is_sure) = (Vec::new(), Vec::new(), true);
        for ground in Ground::all_of(&alarm.grounds) {
            let Some(subject) = subjects.iter().find(|subject| self.may_hold(subject, &ground)) else {
                continue;
            };
            let found = self.items(subject, &ground);
            is_sure &= found.is_some();
            items.extend(found.into_iter().flatten());
            grounds.push(ground.to_string());
        }
        items.sort_by_key(|item| !item.is_urgent);
        let renew = |old: &mut Vec<String>, new: Vec<&String>, most: usize| {
            let (mut seen, kept) = (HashSet::default(), if is_sure { &[] } else { &old[..] });
            *old =
                new.into_iter().chain(kept).filter(|text| seen.insert(*text)).take(most).cloned().collect();
        };
        let urgent = items.iter().filter(|item| item.is_urgent);
        renew(&mut alarm.urgent, urgent.map(|item| &item.key).collect(), usize::MAX);
        renew(&mut alarm.evidence, items.iter().map(|item| &item.key).collect(), usize::MAX);
        renew(&mut alarm.reasons, items.iter().map(|item| &item.reason).collect(), MOST_REASONS);
        let mut places = BTreeSet::new();
        let lines = items.iter().flat_map(|item| &item.lines);
        let lines = lines.filter(|line| places.insert(line.split("  ").next()));
        renew(&mut alarm.lines, lines.collect(), MOST_LINES);
        let review = self.marks.opinion_on(first);
        alarm.opinion = review.and_then(|row| row.opinion);
        alarm.opinion_reason = review.map(|row| format!("{}: {}", row.model, row.reason));
        (alarm.grounds, alarm.serious) = (grounds, first.serious_keys());
    }
}
