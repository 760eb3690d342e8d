//! A library's skills as an agent is offered them.

use rayon::prelude::*;
use serde::Serialize;

use super::{Agent, Entry, Library, Stage, Verdicts};
use crate::model::{Observer, Result, Verdict};
use crate::scan::Scanner;
use crate::text::{redact, redact_name};

#[derive(Serialize)]
pub struct Listed {
    pub name: String,
    pub description: Option<String>,
    pub tokens: Option<i64>,
    pub listing_tokens: i64,
    path: String,
    pub stage: Option<Stage>,
    pub hidden: Option<String>,
    pub verdict: Option<Verdict>,
}

impl Library {
    /// Every skill, hidden ones included.
    pub fn listed(
        &self,
        agent: &Agent,
        scanner: &Scanner,
        known: &Verdicts,
        observer: &dyn Observer,
    ) -> Result<Vec<Listed>> {
        let describe = |(entry, verdict): (Entry, _)| {
            if let Some(problem) = &entry.problem {
                observer.warn(&format!("{}/SKILL.md: {problem}", self.root.join(&entry.path).display()));
            }
            Listed {
                name: redact(&entry.name).into_owned(),
                description: entry.description.as_deref().map(|text| redact(text).into_owned()),
                tokens: entry.tokens(),
                listing_tokens: entry.listing_tokens(),
                stage: self.stage_of(&entry).inspect_err(|error| observer.warn(&error.to_string())).ok(),
                hidden: agent.hides(&entry),
                verdict,
                path: redact_name(&entry.path).into_owned(),
            }
        };
        let entries = self.entries()?;
        let verdicts: Vec<_> = entries.par_iter().map(|entry| known.of(entry, scanner)).collect();
        Ok(entries.into_iter().zip(verdicts).map(describe).collect())
    }
}

/// For reading, where the first library that has the skill will do.
pub fn first_holding(libraries: Vec<Library>, name: &str) -> Result<Option<(Library, Entry)>> {
    for library in libraries {
        if let Some(entry) = library.find(name)? {
            return Ok(Some((library, entry)));
        }
    }
    Ok(None)
}
