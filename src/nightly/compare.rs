//! Tonight against the last night that was reported.

use crate::diff::{self, Alarm};
use crate::model::{Diff, FailOn, Result};
use crate::store::{Run, StoreWriter};

/// Keeps the diff, if there is a night `before`, and holds every new or edited skill to `fail_on`.
pub fn compare<'a>(
    store: &StoreWriter,
    before: Option<&Run>,
    tonight: &'a Run,
    fail_on: &'a FailOn,
) -> Result<(Option<Diff>, Alarm<'a>)> {
    let diff = before.map(|before| diff::compare(store, before, tonight)).transpose()?;
    let mut alarm = Alarm::new(store, tonight, fail_on)?;
    if let Some(diff) = &diff {
        diff::record(store, tonight, diff)?;
        if !diff.sources.is_empty() {
            alarm.watch_changes(diff);
        }
    }
    alarm.watch_other_sources(diff.as_ref().map_or(&[], |diff| &diff.sources))?;
    Ok((diff, alarm))
}
