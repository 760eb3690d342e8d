//! One OSV record, cut down to what matching needs.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::version::Version;
use crate::model::Ecosystem;

/// "Embedded malicious code".
const MALWARE_WEAKNESS: &str = "CWE-506";

#[derive(Deserialize)]
pub(super) struct Record {
    id: String,
    pub modified: Timestamp,
    withdrawn: Option<String>,
    summary: Option<String>,
    affected: Option<Vec<Written>>,
    database_specific: Option<Extras>,
}

#[derive(Deserialize)]
struct Extras {
    #[serde(default)]
    cwe_ids: Value,
}

#[derive(Deserialize)]
struct Written {
    package: Option<Package>,
    ranges: Option<Vec<Range>>,
    versions: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Package {
    ecosystem: String,
    name: String,
}

#[derive(Deserialize)]
struct Range {
    #[serde(rename = "type")]
    kind: String,
    events: Vec<Event>,
}

/// At one version, they take effect in this order.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Event {
    Fixed(String),
    Introduced(String),
    LastAffected(String),
    Limit(String),
}

/// What a record says of one package.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Affected {
    pub id: String,
    pub summary: String,
    pub is_malicious: bool,
    ranges: Vec<Vec<Event>>,
    versions: Vec<String>,
}

impl Record {
    pub fn into_affected(self) -> Vec<(Ecosystem, String, Affected)> {
        let weaknesses = self.database_specific.as_ref().and_then(|extras| extras.cwe_ids.as_array());
        let is_malicious = self.id.starts_with("MAL-")
            || weaknesses.is_some_and(|ids| ids.iter().any(|id| id == MALWARE_WEAKNESS));
        let summary = crate::text::shorten(self.summary.as_deref().unwrap_or_default(), 160).into_owned();
        let id: String =
            self.id.chars().filter(|c| c.is_ascii_alphanumeric() || "-_.:".contains(*c)).take(64).collect();
        let affected = |written: Written| {
            let package = written.package?;
            let ecosystem: Ecosystem = package.ecosystem.parse().ok()?;
            let ranges = written.ranges.into_iter().flatten().filter(|range| range.kind != "GIT");
            let (ranges, versions) =
                (ranges.map(|range| range.events).collect(), written.versions.unwrap_or_default());
            let affected =
                Affected { id: id.clone(), summary: summary.clone(), is_malicious, ranges, versions };
            Some((ecosystem, ecosystem.normalise(&package.name), affected))
        };
        self.affected
            .into_iter()
            .flatten()
            .filter(|_| self.withdrawn.is_none())
            .filter_map(affected)
            .collect()
    }
}

impl Affected {
    pub fn covers_all(&self) -> bool {
        self.ranges.iter().any(
            |events| matches!(&events[..], [Event::Introduced(first)] if matches!(&**first, "0" | "0.0.0")),
        )
    }

    /// If `version` is affected: the first later version that is not, if the record names one.
    pub fn covers(&self, ecosystem: Ecosystem, version: &str) -> Option<Option<String>> {
        let own = Version::parse(ecosystem, version)?;
        let (mut is_covered, mut next_fix) = (false, None);
        for events in &self.ranges {
            let mut events: Vec<(Version, &Event)> =
                events.iter().filter_map(|event| Some((event.version(ecosystem)?, event))).collect();
            events.sort();
            let is_inside = events.iter().fold(false, |is_inside, (at, event)| match event {
                Event::Introduced(_) => is_inside || own >= *at,
                Event::Fixed(_) => is_inside && own < *at,
                Event::LastAffected(_) => is_inside && own <= *at,
                Event::Limit(_) => is_inside,
            });
            let limit = events.iter().rfind(|(_, event)| matches!(event, Event::Limit(_)));
            if is_inside && limit.is_none_or(|(at, _)| own < *at) {
                is_covered = true;
                let end = events.iter().find(|(at, event)| match event {
                    Event::Fixed(_) => *at > own,
                    Event::LastAffected(_) => *at >= own,
                    _ => false,
                });
                if let Some((at, Event::Fixed(text))) = end {
                    next_fix = next_fix.max(Some((at.clone(), text.clone())));
                }
            }
        }
        let is_listed =
            || self.versions.iter().any(|listed| Version::parse(ecosystem, listed).as_ref() == Some(&own));
        (is_covered || is_listed()).then(|| next_fix.map(|(_, text)| text))
    }
}

impl Event {
    /// A bound that the ecosystem would refuse, such as `0.2.0-n653`, stands at the release that it starts
    /// with. Dropping it would leave the range with no end.
    fn version(&self, ecosystem: Ecosystem) -> Option<Version> {
        let (Self::Introduced(text) | Self::Fixed(text) | Self::LastAffected(text) | Self::Limit(text)) =
            self;
        if text == "0" && matches!(self, Self::Introduced(_)) {
            return Some(Version::Lowest);
        }
        let release = text.split(|c: char| !c.is_ascii_digit() && c != '.').next()?.trim_end_matches('.');
        Version::parse(ecosystem, text).or_else(|| Version::parse(ecosystem, release))
    }
}
