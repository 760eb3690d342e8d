//! Opens an alarm for each cause that has none.

use foldhash::{HashMap, HashSet};

use super::follow::Scene;
use super::hosts::{Acquaintances, is_among};
use super::marks::{Marks, is_of_signature};
use super::subject::{Subject, is_serious, lineage};
use crate::model::{AlarmKind, AlarmRow, AlarmStatus, ChangeRow, Ground, Severity, Signature, Urgency};

const CRITICAL: Ground = Ground::Harm(Severity::Critical);

struct Signal<'a> {
    kind: AlarmKind,
    subject: &'a Subject,
    grounds: Vec<Ground>,
}

pub(super) fn raise(alarms: &mut Vec<AlarmRow>, scene: &Scene, changes: &[ChangeRow], known: &Acquaintances) {
    let mut signals = rug_pulls(scene, changes, known);
    signals.extend(scene.subjects.values().flat_map(|subject| standing_signals(scene, subject)));
    signals.extend(new_campaigns(scene, alarms));
    signals.sort_by_key(|signal| signal.kind);
    // The live alarms by each member's id, and by digest.
    let mut index = HashMap::<String, Vec<usize>>::default();
    for (at, alarm) in alarms.iter().enumerate().filter(|(_, alarm)| alarm.is_live()) {
        alarm
            .members()
            .chain([&alarm.digest])
            .for_each(|name| index.entry(name.clone()).or_default().push(at));
    }
    for Signal { kind, subject, mut grounds } in signals {
        let (id, digest) = (&subject.skill.skill_id, &subject.skill.digest);
        let near: Vec<usize> =
            lineage(id).chain([&**digest]).filter_map(|name| index.get(name)).flatten().copied().collect();
        let mut joined = Vec::new();
        grounds.retain(|ground| {
            let holder = near.iter().find(|at| {
                let alarm = &alarms[**at];
                let speaks_for_it = alarm.digest == *digest || !matches!(ground, Ground::Marked(_));
                speaks_for_it && Ground::all_of(&alarm.grounds).iter().any(|held| held.includes(ground))
            });
            joined.extend(holder.filter(|at| alarms[**at].digest == *digest));
            holder.is_none()
        });
        if !grounds.is_empty() {
            let same =
                near.iter().copied().find(|at| alarms[*at].kind == kind && alarms[*at].digest == *digest);
            let at = same.unwrap_or_else(|| {
                index.entry(digest.clone()).or_default().push(alarms.len());
                alarms.push(new_alarm(scene, kind, subject, alarms.len()));
                alarms.len() - 1
            });
            alarms[at].grounds.extend(grounds.iter().map(Ground::to_string));
            joined.push(at);
        }
        for at in joined {
            let own = index.entry(id.clone()).or_default();
            if !own.contains(&at) {
                own.push(at);
                let alarm = &mut alarms[at];
                alarm.copies.extend((alarm.skill_id != *id).then(|| id.clone()));
            }
        }
    }
}

fn has_own(scene: &Scene, subject: &Subject, ground: &Ground) -> bool {
    scene.items(subject, ground).into_iter().flatten().any(|item| item.is_own)
}

fn rug_pulls<'a>(scene: &'a Scene, changes: &[ChangeRow], known: &Acquaintances) -> Vec<Signal<'a>> {
    let mut rows: Vec<&ChangeRow> = changes.iter().filter(|row| row.rug_pull).collect();
    rows.sort_by_key(|row| &row.skill_id);
    let mut of_nested = HashMap::<&str, Vec<Ground>>::default();
    for row in &rows {
        for above in lineage(&row.skill_id).skip(1) {
            of_nested.entry(above).or_default().extend(Ground::all_of(&row.grounds));
        }
    }
    let signal = |row: &ChangeRow| {
        let subject = scene.subjects.get(&row.skill_id)?;
        let nested = of_nested.get(&*row.skill_id).map_or(&[][..], Vec::as_slice);
        let mut grounds = Ground::all_of(&row.grounds);
        grounds.retain(|ground| {
            let is_there = scene.items(subject, ground).is_some_and(|items| !items.is_empty());
            is_there
                && (has_own(scene, subject, ground) || !nested.iter().any(|theirs| ground.includes(theirs)))
        });
        for ground in &mut grounds {
            if let Ground::Host(host) = ground
                && known.is_stranger(&subject.skill, host)
            {
                *ground = Ground::Stranger(host.clone());
            }
        }
        // Where the signature is all that is wrong, its own kind of alarm says so.
        let is_signature_alone = subject.skill.signature.is_some_and(Signature::is_broken)
            && grounds.iter().all(|ground| match ground {
                Ground::Harm(_) => {
                    subject.findings.iter().filter(|found| is_serious(found)).all(is_of_signature)
                }
                other => matches!(other, Ground::Marked(_)),
            });
        (!is_signature_alone).then_some(Signal { kind: AlarmKind::RugPull, subject, grounds })
    };
    rows.into_iter().filter_map(signal).collect()
}

/// A campaign has one alarm, whichever of its skills is the worst tonight.
fn new_campaigns<'a>(scene: &'a Scene, alarms: &[AlarmRow]) -> Vec<Signal<'a>> {
    let live = alarms.iter().filter(|alarm| alarm.is_live() && alarm.kind == AlarmKind::Campaign);
    let raised: HashSet<Ground> = live.flat_map(|alarm| Ground::all_of(&alarm.grounds)).collect();
    let signal = |(address, worst): (&String, &String)| {
        let ground = Some(Ground::Campaign(address.clone())).filter(|ground| !raised.contains(ground))?;
        Some(Signal { kind: AlarmKind::Campaign, subject: scene.subjects.get(worst)?, grounds: vec![ground] })
    };
    scene.marks.campaigns().filter_map(signal).collect()
}

/// Those that one run shows by itself.
fn standing_signals<'a>(scene: &Scene, subject: &'a Subject) -> Vec<Signal<'a>> {
    let is_dangerous = has_own(scene, subject, &CRITICAL);
    let mut signals = Vec::from_iter(is_dangerous.then(|| Signal {
        kind: AlarmKind::Dangerous,
        subject,
        grounds: vec![CRITICAL],
    }));
    for kind in Marks::KINDS.into_iter().filter(|kind| has_own(scene, subject, &Ground::Marked(*kind))) {
        let mut grounds = vec![Ground::Marked(kind)];
        if kind == AlarmKind::Tampered {
            grounds.extend(is_dangerous.then_some(CRITICAL));
            let original =
                scene.marks.original_of(&subject.skill.skill_id).and_then(|id| scene.subjects.get(id));
            if let Some(original) = original {
                let added = subject.sends_to.difference(&original.sends_to);
                let strangers = added.filter(|host| !is_among(host, &original.skill.hosts));
                grounds.extend(strangers.cloned().map(Ground::Stranger));
            }
        }
        signals.push(Signal { kind, subject, grounds });
    }
    signals
}

fn new_alarm(scene: &Scene, kind: AlarmKind, subject: &Subject, place: usize) -> AlarmRow {
    AlarmRow {
        alarm_id: scene.alarm_id(&[&subject.skill.skill_id, &place.to_string()]),
        skill_id: subject.skill.skill_id.clone(),
        kind,
        urgency: Urgency::Look,
        status: AlarmStatus::Open,
        opened_at: scene.time,
        opened_run_id: scene.run_id.into(),
        closed_at: None,
        digest: subject.skill.digest.clone(),
        copies: Vec::new(),
        reasons: Vec::new(),
        lines: Vec::new(),
        note: None,
        opinion: None,
        opinion_reason: None,
        grounds: Vec::new(),
        evidence: Vec::new(),
        urgent: Vec::new(),
        serious: Vec::new(),
        notified_at: None,
        notified_urgency: None,
    }
}
