//! One line of `catalog doctor`.

use crate::model::labels;

labels! {
    pub enum Health {
        Ok = "ok",
        /// Not here, and wanted only by commands that say so when they are run.
        Optional = "optional",
        Missing = "missing",
    }
}

#[derive(Debug, serde::Serialize)]
pub struct Checkup {
    pub name: String,
    pub status: Health,
    pub detail: String,
    /// The one step that puts it right.
    pub fix: Option<String>,
}

impl Checkup {
    pub fn ok(name: &str, detail: impl Into<String>) -> Self {
        Self { name: name.into(), status: Health::Ok, detail: detail.into(), fix: None }
    }

    pub fn optional(name: &str, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status: Health::Optional, fix: Some(fix.into()), ..Self::ok(name, detail) }
    }

    pub fn missing(name: &str, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status: Health::Missing, ..Self::optional(name, detail, fix) }
    }
}
