//! Alarms and decisions: the tables under `triage/`.

use std::fmt;

use jiff::Timestamp;

use super::{Opinion, Severity, labels, row};

labels! {
    /// Where two rest on the same finding, the earlier kind takes it.
    pub enum AlarmKind {
        RugPull = "rug-pull",
        Tampered = "tampered",
        Dangerous = "dangerous",
        Campaign = "campaign",
        Signature = "signature",
        Opinion = "opinion",
    }
}

labels! {
    pub enum Urgency {
        Act = "act",
        Look = "look",
    }
}

labels! {
    pub enum AlarmStatus {
        Open = "open",
        Accepted = "accepted",
        Blocked = "blocked",
        /// Its cause went away.
        Cleared = "cleared",
        /// Its skill went away. It is open again if the skill comes back with the cause.
        Removed = "removed",
    }
}

labels! {
    pub enum DecisionKind {
        Accept = "accept",
        Block = "block",
        Reopen = "reopen",
    }
}

row! {
    pub struct AlarmRow in "alarms" {
        alarm_id: String,
        /// Or a package's id.
        skill_id: String,
        kind: AlarmKind,
        urgency: Urgency,
        status: AlarmStatus,
        opened_at: Timestamp,
        opened_run_id: String,
        closed_at: Option<Timestamp>,
        digest: String,
        /// The other skills with this digest that share it.
        copies: Vec<String>,
        reasons: Vec<String>,
        /// `file:line  rule  excerpt`.
        lines: Vec<String>,
        /// Who decided and why, or what opened it again.
        note: Option<String>,
        /// A model's, of this digest. It only orders the queue.
        opinion: Option<Opinion>,
        opinion_reason: Option<String>,
        /// Each a [`Ground`].
        grounds: Vec<String>,
        /// The keys that a decision must cover.
        evidence: Vec<String>,
        /// Those of them that are worth waking for.
        urgent: Vec<String>,
        /// The keys of all the skill's serious findings. A decision must have seen them.
        serious: Vec<String>,
        notified_at: Option<Timestamp>,
        notified_urgency: Option<Urgency>,
    }
}

impl AlarmRow {
    pub fn members(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.skill_id).chain(&self.copies)
    }

    pub fn is_open(&self) -> bool {
        self.status == AlarmStatus::Open
    }

    /// What a model says, unless that is the alarm itself.
    pub fn second_opinion(&self) -> Option<String> {
        let (opinion, reason) = self.opinion.zip(self.opinion_reason.as_ref())?;
        (self.kind != AlarmKind::Opinion).then(|| format!("second opinion: {opinion} ({reason})"))
    }

    /// Whether its cause is still there, decided or not.
    pub fn is_live(&self) -> bool {
        self.closed_at.is_none()
    }
}

row! {
    pub struct DecisionRow in "decisions" {
        decided_at: Timestamp,
        skill_id: String,
        decision: DecisionKind,
        decided_by: String,
        reason: String,
        until: Option<Timestamp>,
        /// The fingerprint of the one finding that it is about.
        finding: Option<String>,
        digest: String,
        /// The identical skills that shared its alarms.
        copies: Vec<String>,
        alarm_ids: Vec<String>,
        /// The keys of what it decides.
        #[serde(skip)]
        covers: Vec<String>,
        /// The keys of all that there was to see.
        #[serde(skip)]
        seen: Vec<String>,
    }
}

impl DecisionRow {
    pub fn has_expired(&self, now: Timestamp) -> bool {
        self.until.is_some_and(|until| until <= now)
    }

    /// `accepted by ana until 2027-03-01 23:59 UTC: our own host`.
    pub fn summary(&self) -> String {
        let done = match self.decision {
            DecisionKind::Accept => "accepted",
            DecisionKind::Block => "blocked",
            DecisionKind::Reopen => "reopened",
        };
        let until = self.until.map(|time| time.strftime(" until %Y-%m-%d %H:%M UTC").to_string());
        format!("{done} by {}{}: {}", self.decided_by, until.unwrap_or_default(), self.reason)
    }
}

/// What an alarm rests on. It lasts as long as any of its grounds holds.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Ground {
    /// Findings of harm that are at least this severe.
    Harm(Severity),
    Credentials,
    Host(String),
    Stranger(String),
    Unread,
    /// It is no longer signed by this signer.
    Signer(String),
    /// A hook or server, without its release.
    Launch(String),
    /// By its address.
    Campaign(String),
    /// What `dedupe`, a signature or a model says of the skill.
    Marked(AlarmKind),
}

impl Ground {
    pub fn parse(text: &str) -> Option<Self> {
        Some(match text.split_once(':') {
            Some(("host", host)) => Self::Host(host.into()),
            Some(("stranger", host)) => Self::Stranger(host.into()),
            Some(("signer", signer)) => Self::Signer(signer.into()),
            Some(("launch", launch)) => Self::Launch(launch.into()),
            Some(("campaign", address)) => Self::Campaign(address.into()),
            None if text == "credentials" => Self::Credentials,
            None if text == "unread" => Self::Unread,
            _ => text.parse().map(Self::Harm).or_else(|_| text.parse().map(Self::Marked)).ok()?,
        })
    }

    pub fn all_of(texts: &[String]) -> Vec<Self> {
        texts.iter().filter_map(|text| Self::parse(text)).collect()
    }

    pub fn includes(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Harm(least), Self::Harm(other)) => least <= other,
            (Self::Host(one) | Self::Stranger(one), Self::Host(other) | Self::Stranger(other)) => {
                one == other
            }
            _ => self == other,
        }
    }
}

impl fmt::Display for Ground {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Harm(severity) => severity.fmt(f),
            Self::Credentials => f.write_str("credentials"),
            Self::Host(host) => write!(f, "host:{host}"),
            Self::Stranger(host) => write!(f, "stranger:{host}"),
            Self::Signer(signer) => write!(f, "signer:{signer}"),
            Self::Launch(launch) => write!(f, "launch:{launch}"),
            Self::Campaign(address) => write!(f, "campaign:{address}"),
            Self::Unread => f.write_str("unread"),
            Self::Marked(kind) => kind.fmt(f),
        }
    }
}
