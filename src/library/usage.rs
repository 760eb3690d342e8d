//! Hermes's `.usage.json` and its list of bundled skills. Fields that we do not know are kept.

use std::collections::BTreeSet;
use std::path::PathBuf;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde_json::{Map, Value};

use super::{Entry, Library, json_file, now};
use crate::disk::{FileLock, write_atomically};
use crate::model::{Error, Result};

/// By skill name.
pub type Records = Map<String, Value>;

/// A kind of use: the field that counts it, and the field that dates it.
pub const VIEW: (&str, &str) = ("view_count", "last_viewed_at");
pub const PATCH: (&str, &str) = ("patch_count", "last_patched_at");
/// Ours: when the skill was last brought back, which restarts its clock.
pub const RETURNED_AT: &str = "returned_at";

pub fn record<'a>(records: &'a mut Records, name: &str) -> &'a mut Value {
    let record = records.entry(name).or_insert(Value::Null);
    if !record.is_object() {
        *record = serde_json::json!({ "use_count": 0, "state": "active", "pinned": false });
    }
    record
}

pub fn note(records: &mut Records, name: &str, (count, time): (&str, &str)) {
    let record = record(records, name);
    record[count] = record[count].as_u64().unwrap_or(0).saturating_add(1).into();
    record[time] = now().into();
    record["state"] = "active".into();
}

pub fn is_pinned(records: &Records, name: &str) -> bool {
    // Anything but a plain "no" protects the skill.
    records.get(name).is_some_and(|record| {
        !matches!(record["pinned"], Value::Null | Value::Bool(false)) && record["pinned"] != 0
    })
}

/// Only Hermes notes that it loaded a skill, and its every record has the field for that.
pub fn is_by_hermes(record: &Value) -> bool {
    record.get("last_used_at").is_some() || record["use_count"].as_u64() > Some(0)
}

pub fn is_by_agent(record: &Value) -> bool {
    record["created_by"] == "agent" || record["agent_created"] == true
}

/// The newest use, view or patch; for a skill never used, its creation.
/// `None` when the record gives no date, or one that cannot be read.
pub fn last_activity(record: &Value) -> Option<Timestamp> {
    let mut dates: Vec<&Value> = ["last_used_at", VIEW.1, PATCH.1].iter().map(|key| &record[key]).collect();
    dates.retain(|date| !date.is_null());
    if dates.is_empty() {
        dates.push(&record["created_at"]);
    }
    let times: Option<Vec<Timestamp>> = dates.into_iter().map(time).collect();
    times?.into_iter().chain(time(&record[RETURNED_AT])).max()
}

/// A time with no offset is UTC.
fn time(value: &Value) -> Option<Timestamp> {
    let text = value.as_str()?.trim();
    text.parse().ok().or_else(|| TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok())
}

impl Library {
    pub(super) fn usage_path(&self) -> PathBuf {
        self.root.join(".usage.json")
    }

    /// `None` if nothing was ever recorded.
    pub(super) fn usage(&self) -> Result<Option<Records>> {
        json_file::read(&self.usage_path())
    }

    /// Changes the records under the lock that Hermes takes too. Writes only if they changed.
    pub(super) fn edit_usage(&self, edit: impl FnOnce(&mut Records)) -> Result<()> {
        let _lock = FileLock::acquire(&self.root.join(".usage.json.lock"), || {})?;
        let before = self.usage()?.unwrap_or_default();
        let mut records = before.clone();
        edit(&mut records);
        if records == before { Ok(()) } else { json_file::write(&self.usage_path(), &records) }
    }

    pub fn set_pinned(&self, entry: &Entry, pinned: bool) -> Result<()> {
        self.edit_usage(|records| {
            if pinned || records.contains_key(&entry.name) {
                record(records, &entry.name)["pinned"] = pinned.into();
            }
        })
    }

    /// Refuses to change a skill that is pinned, holds a pinned one, or may be pinned for all we know.
    pub(super) fn require_unpinned(&self, entry: &Entry) -> Result<()> {
        let records = self.usage()?.unwrap_or_default();
        let inside =
            crate::skill::discover(&entry.dir)?.into_iter().skip(1).map(|found| Entry::read(found).name);
        match std::iter::once(entry.name.clone()).chain(inside).find(|name| is_pinned(&records, name)) {
            Some(name) => Err(Error::usage(format!("`{name}` is pinned. `catalog library unpin` frees it"))),
            None => Ok(()),
        }
    }

    /// The names in `.bundled_manifest`.
    pub(super) fn bundled(&self) -> Result<BTreeSet<String>> {
        let text = json_file::read_text(&self.root.join(".bundled_manifest"))?.unwrap_or_default();
        Ok(text
            .lines()
            .filter_map(|line| line.split(':').next())
            .map(|name| name.trim().to_owned())
            .collect())
    }

    /// Hermes puts a missing bundled skill back unless `.curator_suppressed` names it.
    pub(super) fn suppress_bundled(&self, name: &str, suppress: bool) -> Result<()> {
        let path = self.root.join(".curator_suppressed");
        let text = json_file::read_text(&path)?.unwrap_or_default();
        let is_listed = text.lines().any(|line| line.trim() == name);
        if is_listed == suppress || (suppress && !self.bundled()?.contains(name)) {
            return Ok(());
        }
        let lines = text.lines().filter(|line| line.trim() != name).chain(suppress.then_some(name));
        write_atomically(&path, lines.flat_map(|line| [line, "\n"]).collect::<String>().as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn activity_is_the_newest_date_in_any_spelling() {
        let day = |record: Value| last_activity(&record).map(|time| time.strftime("%F").to_string());
        let record = json!({ "last_used_at": "2020-01-01T00:00:00Z", "last_viewed_at": "2020-03-01 10:00:00",
            "last_patched_at": "2020-02-01T00:00:00.123456+02:00", "created_at": "2021-01-01" });
        assert_eq!(day(record).unwrap(), "2020-03-01");
        assert_eq!(day(json!({ "last_used_at": null, "created_at": "2021-01-01" })).unwrap(), "2021-01-01");
        assert_eq!(day(json!({ "last_used_at": "yesterday", "last_viewed_at": "2020-01-01" })), None);
        assert_eq!(day(json!({ "returned_at": "2020-01-01" })), None);
    }
}
