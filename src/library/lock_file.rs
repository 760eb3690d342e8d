//! Hermes's `.hub/lock.json`: where each installed skill came from. Unknown fields are kept.

use std::io::Write;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Library, json_file};
use crate::model::{AtPath, Result};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct LockFile {
    #[serde(default = "version")]
    version: Value,
    #[serde(default)]
    installed: Map<String, Value>,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

fn version() -> Value {
    VERSION.into()
}

/// One installed skill.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Locked {
    pub key: String,
    pub fields: Value,
}

impl Locked {
    pub fn text(&self, field: &str) -> Option<&str> {
        self.fields[field].as_str().filter(|text| !text.is_empty())
    }

    /// From the library's root.
    pub fn path(&self) -> &str {
        self.text("install_path").unwrap_or(&self.key).trim_start_matches("./").trim_end_matches('/')
    }
}

impl LockFile {
    pub fn all(&self) -> impl Iterator<Item = Locked> {
        self.installed.iter().map(|(key, fields)| Locked { key: key.clone(), fields: fields.clone() })
    }

    pub fn at(&self, path: &str) -> Option<Locked> {
        self.all().find(|locked| locked.path() == path)
    }
}

impl Library {
    fn lock_path(&self) -> PathBuf {
        self.hub().join("lock.json")
    }

    pub(super) fn lock_file(&self) -> Result<LockFile> {
        let empty = || LockFile { version: version(), installed: Map::new(), unknown: Map::new() };
        Ok(json_file::read_up_to(&self.lock_path(), "version", VERSION)?.unwrap_or_else(empty))
    }

    /// Makes `locked` the one entry for the folder `path`, or leaves it with none.
    pub(super) fn set_locked(&self, path: &str, locked: Option<&Locked>) -> Result<()> {
        let mut lock = self.lock_file()?;
        let old = lock.at(path);
        if old.as_ref() == locked {
            return Ok(());
        }
        if let Some(old) = old.filter(|old| Some(&old.key) != locked.map(|new| &new.key)) {
            lock.installed.shift_remove(&old.key);
        }
        lock.installed.extend(locked.map(|new| (new.key.clone(), new.fields.clone())));
        json_file::write(&self.lock_path(), &lock)
    }

    /// Adds a line to `.hub/audit.log`, in Hermes's form.
    pub(super) fn audit(&self, action: &str, name: &str, fields: &Value) -> Result<()> {
        let field = |key: &str| fields[key].as_str().unwrap_or("n/a");
        let time = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ");
        let (source, trust, verdict) = (field("source"), field("trust_level"), field("scan_verdict"));
        let line = format!("{time} {} {name} {source}:{trust} {verdict}", action.to_uppercase());
        let path = self.hub().join("audit.log");
        let mut log = std::fs::OpenOptions::new().create(true).append(true).open(&path).at(&path)?;
        log.write_all(format!("{}\n", crate::text::inert_line(&line)).as_bytes()).at(&path)
    }
}
