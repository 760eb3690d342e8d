//! A named model behind an endpoint, and the budget that its calls come out of.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::model::{AtPath, Error, Result};
use crate::net::chat::{Chat, Completion, Prompt};

const ASK_AGAIN: &str =
    "That was not the JSON asked for. Reply again, with that JSON object and nothing else.";

/// Counts calls against a limit. The default has none.
#[derive(Clone, Default)]
pub struct Budget(Arc<Mutex<Option<Ledger>>>);

/// One byte is appended before each call, so the count survives a kill.
struct Ledger {
    path: PathBuf,
    file: File,
    spent: u64,
    limit: u64,
}

impl Budget {
    /// From now on, counts calls in the file at `path`, which may hold those of an earlier start.
    pub fn enforce(&self, limit: u64, path: &Path) -> Result<()> {
        let file = OpenOptions::new().create(true).append(true).open(path).at(path)?;
        let spent = file.metadata().at(path)?.len();
        self.with(|ledger| *ledger = Some(Ledger { path: path.into(), file, spent, limit }));
        Ok(())
    }

    fn with<T>(&self, work: impl FnOnce(&mut Option<Ledger>) -> T) -> T {
        work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub fn spent(&self) -> u64 {
        self.with(|ledger| ledger.as_ref().map_or(0, |ledger| ledger.spent))
    }

    pub fn left(&self) -> u64 {
        self.with(|ledger| {
            ledger.as_ref().map_or(u64::MAX, |ledger| ledger.limit.saturating_sub(ledger.spent))
        })
    }

    pub(super) fn spend(&self) -> Result<()> {
        self.with(|ledger| {
            let Some(ledger) = ledger else { return Ok(()) };
            if ledger.spent >= ledger.limit {
                return Err(Error::unfinished(format!("the budget of {} calls is spent", ledger.limit)));
            }
            ledger.spent += 1;
            ledger.file.write_all(b".").at(&ledger.path)
        })
    }
}

#[derive(Clone)]
pub struct Model {
    pub chat: Arc<Chat>,
    pub name: String,
    pub budget: Budget,
    /// The limit on a call that is not part of a trial.
    pub patience: Duration,
}

impl Model {
    pub fn complete_by(&self, prompt: &Prompt, deadline: Instant) -> Result<Completion> {
        self.budget.spend()?;
        self.chat.complete(&self.name, prompt, deadline)
    }

    pub fn complete(&self, prompt: &Prompt) -> Result<Completion> {
        self.complete_by(prompt, Instant::now() + self.patience)
    }

    /// Asks for a JSON object with `field` that `parse` accepts, and once more if the reply is not one.
    pub fn ask_for<T>(
        &self,
        mut prompt: Prompt,
        field: &str,
        parse: impl Fn(&Value) -> Option<T>,
    ) -> Result<T> {
        let read = |reply: &Completion| parse(&reply.object_with(field)?);
        let first = self.complete(&prompt)?;
        if let Some(answer) = read(&first) {
            return Ok(answer);
        }
        prompt.push_reply(&first);
        prompt.push_user(ASK_AGAIN);
        let second = self.complete(&prompt)?;
        let cause =
            if second.is_cut { "was cut short by the token limit" } else { "was not the JSON asked for" };
        read(&second).ok_or_else(|| Error::unfinished(format!("the reply of `{}` {cause}, twice", self.name)))
    }
}
