//! The verdicts of a library's skills as they are now, whoever put them there.

use std::sync::{Mutex, PoisonError};

use super::Entry;
use crate::model::Verdict;
use crate::scan::Scanner;
use crate::skill::folder_digest;

/// Remembers each by its folder and digest, so that a server checks a skill again only when it changes.
#[derive(Default)]
pub struct Verdicts(Mutex<foldhash::HashMap<String, Option<Verdict>>>);

impl Verdicts {
    pub fn of(&self, entry: &Entry, scanner: &Scanner) -> Option<Verdict> {
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let key = folder_digest(&entry.dir).ok().map(|digest| format!("{digest}{}", entry.dir.display()));
        if let Some(verdict) = key.as_ref().and_then(|key| known().get(key).copied()) {
            return verdict;
        }
        let verdict = scanner
            .check_folder(&entry.dir)
            .map_or(Some(Verdict::Incomplete), |reports| reports[0].skill.verdict);
        known().extend(key.map(|key| (key, verdict)));
        verdict
    }
}
