//! Alarms, for a terminal and for a webhook.

use std::fmt::Write;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use super::style::{BAD, BOLD, DIM, WARN, counted, thousands};
use crate::model::{AlarmKind, AlarmRow, AlarmStatus, Opinion, Urgency};
use crate::text::{inert_line, shorten};

const LINES_IN_BRIEF: usize = 3;
/// Slack refuses a section of over 3,000 characters, and a message of about 13,000.
const SLACK_ALARMS: usize = 10;
const SLACK_CHARACTERS: usize = 1000;

/// An alarm as JSON gives it.
#[derive(Debug, Clone, Serialize)]
pub struct ShownAlarm {
    pub alarm_id: String,
    pub skill_id: String,
    pub kind: AlarmKind,
    pub urgency: Urgency,
    pub status: AlarmStatus,
    pub opened_at: Timestamp,
    pub closed_at: Option<Timestamp>,
    pub digest: String,
    pub copies: Vec<String>,
    pub reasons: Vec<String>,
    pub lines: Vec<String>,
    pub note: Option<String>,
    pub opinion: Option<Opinion>,
    pub opinion_reason: Option<String>,
    pub command: String,
}

impl From<&AlarmRow> for ShownAlarm {
    fn from(alarm: &AlarmRow) -> Self {
        let command = command(alarm);
        let AlarmRow {
            alarm_id,
            skill_id,
            kind,
            urgency,
            status,
            opened_at,
            closed_at,
            digest,
            copies,
            reasons,
            lines,
            note,
            opinion,
            opinion_reason,
            ..
        } = alarm.clone();
        Self {
            alarm_id,
            skill_id,
            kind,
            urgency,
            status,
            opened_at,
            closed_at,
            digest,
            copies,
            reasons,
            lines,
            note,
            opinion,
            opinion_reason,
            command,
        }
    }
}

pub fn as_shown<S: serde::Serializer>(alarms: &[&AlarmRow], to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(alarms.iter().map(|alarm| ShownAlarm::from(*alarm)))
}

/// What decides it. An author chooses a skill's id, so one that any shell might act on gives way to the alarm's.
pub fn command(alarm: &AlarmRow) -> String {
    let is_plain = alarm.skill_id.starts_with(|c: char| c.is_ascii_alphanumeric())
        && alarm.skill_id.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c));
    let target = if is_plain { &alarm.skill_id } else { &alarm.alarm_id };
    let verb = if alarm.is_open() { "accept" } else { "reopen" };
    format!("catalog triage {verb} {target} --by NAME --reason TEXT")
}

/// `open for 3 days`.
pub fn age(alarm: &AlarmRow, now: Timestamp) -> String {
    match u64::try_from(now.duration_since(alarm.opened_at).as_hours() / 24).unwrap_or(0) {
        _ if !alarm.is_open() => format!("opened {}, {}", alarm.opened_at.strftime("%Y-%m-%d"), alarm.status),
        0 => "open for less than a day".into(),
        days => format!("open for {}", counted(days, "day")),
    }
}

/// `3 open alarms: 1 to act on, 2 to look at`.
pub fn tally<'a>(open: impl IntoIterator<Item = &'a AlarmRow>, noun: &str) -> String {
    let (act, look): (Vec<_>, Vec<_>) = open.into_iter().partition(|alarm| alarm.urgency == Urgency::Act);
    let [act, look] = [act.len() as u64, look.len() as u64];
    match act + look {
        0 => format!("No {noun}s"),
        all => {
            format!("{}: {} to act on, {} to look at", counted(all, noun), thousands(act), thousands(look))
        }
    }
}

fn copies_note(alarm: &AlarmRow) -> Option<String> {
    (!alarm.copies.is_empty()).then(|| format!("also in {}", shorten(&alarm.copies.join(", "), 200)))
}

/// The first `most` of `alarms`.
pub fn text(alarms: &[&AlarmRow], most: usize) -> String {
    let (mut out, now) = (String::new(), Timestamp::now());
    for alarm in alarms.iter().take(most) {
        let style = match alarm.urgency {
            _ if !alarm.is_open() => DIM,
            Urgency::Act => BAD,
            Urgency::Look => WARN,
        };
        let (urgency, kind, id) = (alarm.urgency, alarm.kind, inert_line(&alarm.skill_id));
        let age = age(alarm, now);
        let _ = writeln!(out, "  {style}{urgency:4}  {kind}{style:#}  {BOLD}{id}{BOLD:#}  {DIM}{age}{DIM:#}");
        let said =
            [Some(alarm.reasons.join("; ")), copies_note(alarm), alarm.note.clone(), alarm.second_opinion()];
        for line in said.into_iter().flatten() {
            let _ = writeln!(out, "        {}", inert_line(&line));
        }
        for line in alarm.lines.iter().take(LINES_IN_BRIEF) {
            let _ = writeln!(out, "          {}", inert_line(line));
        }
        if alarm.lines.len() > LINES_IN_BRIEF {
            let _ = writeln!(out, "          {DIM}and more, which `catalog show` lists{DIM:#}");
        }
        if alarm.is_open() {
            let _ = writeln!(out, "        {DIM}{}  (or block){DIM:#}", command(alarm));
        }
    }
    if alarms.len() > most {
        let _ = writeln!(
            out,
            "  and {} more; `catalog triage` lists them",
            thousands((alarms.len() - most) as u64)
        );
    }
    out
}

pub fn json_message(run_id: &str, alarms: &[&AlarmRow], open: usize) -> Value {
    let alarms: Vec<ShownAlarm> = alarms.iter().map(|alarm| ShownAlarm::from(*alarm)).collect();
    json!({ "format_version": 1, "run_id": run_id, "open": open, "alarms": alarms })
}

/// A skill's text goes only into `plain_text`, where Slack makes no link, mention or emoji of it.
pub fn slack_message(alarms: &[&AlarmRow]) -> Value {
    let section = |text: &str| json!({ "type": "section", "text": { "type": "plain_text", "text": text, "emoji": false } });
    let block = |alarm: &&AlarmRow| {
        let title = format!("{} · {} · {}", alarm.urgency, alarm.kind, alarm.skill_id);
        let said = [
            Some(title),
            Some(alarm.reasons.join("; ")),
            alarm.note.clone(),
            alarm.second_opinion(),
            copies_note(alarm),
        ];
        let lines = said.into_iter().flatten().chain(alarm.lines.iter().take(LINES_IN_BRIEF).cloned());
        let text =
            lines.map(|line| shorten(&inert_line(&line), 300).into_owned()).collect::<Vec<_>>().join("\n");
        let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        section(&format!("{}\n{}", shorten(&text, SLACK_CHARACTERS), shorten(&command(alarm), 200)))
    };
    let headline = tally(alarms.iter().copied(), "new alarm");
    let rest = alarms.len().saturating_sub(SLACK_ALARMS) as u64;
    let rest = (rest > 0).then(|| section(&format!("And {} more: catalog triage list", thousands(rest))));
    let blocks =
        [section(&headline)].into_iter().chain(alarms.iter().take(SLACK_ALARMS).map(block)).chain(rest);
    json!({ "text": headline, "blocks": blocks.collect::<Vec<_>>(), "unfurl_links": false, "unfurl_media": false })
}
