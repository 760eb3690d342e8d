//! Records a person's decision, with what there was to see.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::queue::Queue;
use super::subject::{Subject, key_of, read_subjects};
use super::update::seen_run;
use crate::model::{AlarmRow, DecisionKind, DecisionRow, Error, Result};
use crate::store::Store;
use crate::text::redact;

pub struct Order<'a> {
    pub decision: DecisionKind,
    /// A skill's, a package's or an alarm's id.
    pub target: &'a str,
    pub by: &'a str,
    pub reason: &'a str,
    pub until: Option<Timestamp>,
    pub finding: Option<&'a str>,
}

/// Also gives the skill's live alarms as they stand afterwards.
pub fn decide(store: &Store, order: &Order) -> Result<(DecisionRow, Vec<AlarmRow>)> {
    let writer = store.lock_triage()?;
    let mut queue = Queue::read(store)?;
    let named = queue.alarms.iter().find(|alarm| alarm.alarm_id == order.target);
    let id = named.map_or(order.target.trim_end_matches('/'), |alarm| &alarm.skill_id).to_owned();
    let row = decision(store, &queue, &id, order)?;
    queue.ledger.append(row.clone());
    writer.replace(&queue.ledger.rows)?;
    queue.settle();
    writer.replace(&queue.alarms)?;
    Ok((row, queue.alarms_of(&id).into_iter().filter(|alarm| alarm.is_live()).cloned().collect()))
}

fn decision(store: &Store, queue: &Queue, id: &str, order: &Order) -> Result<DecisionRow> {
    let mut alarms = queue.alarms_of(id);
    let last_digest = (alarms.first().map(|alarm| &alarm.digest))
        .or_else(|| queue.decisions().iter().rfind(|row| row.skill_id == id).map(|row| &row.digest));
    alarms.retain(|alarm| alarm.is_live());
    let subject = subject(store, id, !alarms.is_empty())?;
    let digest = subject.as_ref().map(|subject| &subject.skill.digest).or(last_digest).ok_or_else(|| {
        Error::usage(format!("no skill or alarm `{id}` in the store. `catalog triage list` gives their ids"))
    })?;
    if order.decision == DecisionKind::Reopen && queue.decisions_on(id, digest).is_empty() {
        return Err(Error::usage(format!("nobody has decided on `{id}`, so there is nothing to reopen")));
    }
    let mut seen: BTreeSet<String> = subject.iter().flat_map(Subject::keys).collect();
    seen.extend(alarms.iter().flat_map(|alarm| alarm.evidence.iter().chain(&alarm.serious)).cloned());
    let covers = match order.finding {
        None => seen.iter().cloned().collect(),
        Some(fingerprint) => {
            let mut findings = subject.iter().flat_map(|subject| &subject.findings);
            vec![findings.find(|found| found.fingerprint == fingerprint).map(key_of).ok_or_else(|| {
                Error::usage(format!(
                    "`{id}` has no finding `{fingerprint}`. `catalog show` gives its fingerprints"
                ))
            })?]
        }
    };
    let copies: BTreeSet<&String> = alarms.iter().flat_map(|alarm| alarm.members()).collect();
    Ok(DecisionRow {
        decided_at: Timestamp::now(),
        skill_id: id.into(),
        decision: order.decision,
        decided_by: redact(order.by).into_owned(),
        reason: redact(order.reason).into_owned(),
        until: order.until,
        finding: order.finding.map(str::to_owned),
        digest: digest.clone(),
        copies: copies.into_iter().filter(|copy| *copy != id).cloned().collect(),
        alarm_ids: alarms.iter().map(|alarm| alarm.alarm_id.clone()).collect(),
        covers,
        seen: seen.into_iter().collect(),
    })
}

/// A decision on an alarm is about the version that the alarm shows, even if a later one has been scanned.
fn subject(store: &Store, id: &str, has_alarm: bool) -> Result<Option<Subject>> {
    let mut runs = [store.latest()?, seen_run(store)?];
    if has_alarm {
        runs.reverse();
    }
    for run in runs.iter().flatten() {
        if let Some(subject) = read_subjects(run, |skill| skill.skill_id == id)?.remove(id) {
            return Ok(Some(subject));
        }
    }
    Ok(None)
}
