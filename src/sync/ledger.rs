//! What a mirror holds: a state file, and a journal of what has changed since it was written.

use std::collections::BTreeMap;
use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::disk::write_atomically;
use crate::model::{AtPath, Origin, Result, SourceRow};

const FORMAT_VERSION: u32 = 1;
const STATE: &str = "state.json";
const JOURNAL: &str = "journal.jsonl";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Held {
    /// Equal keys mean equal content. `None` when the content is in doubt.
    pub key: Option<String>,
    pub origin: Origin,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct State {
    format_version: u32,
    /// How the last sync that finished went.
    pub last: Option<SourceRow>,
    /// How many syncs have checked their share of the folders.
    #[serde(default)]
    pub turn: usize,
    /// By path from the mirror's root.
    pub held: BTreeMap<String, Held>,
}

#[derive(Serialize, Deserialize)]
struct Line {
    path: String,
    held: Held,
    boot: Option<String>,
}

fn this_boot() -> Option<String> {
    fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()
}

impl State {
    /// `None` if there is no state that this version can read. A mirror can always be fetched again.
    pub(super) fn read(dir: &Path) -> Option<Self> {
        let state = serde_json::from_slice::<Self>(&fs::read(dir.join(STATE)).ok()?).ok();
        let mut state = state.filter(|state| state.format_version == FORMAT_VERSION)?;
        let (journal, boot) = (fs::read(dir.join(JOURNAL)).unwrap_or_default(), this_boot());
        let lines =
            journal.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice::<Line>(line).ok());
        for mut line in lines {
            // Files are flushed only when a sync ends: a kill spares them, but a power cut may not.
            if line.boot != boot {
                line.held.key = None;
            }
            state.held.insert(line.path, line.held);
        }
        Some(state)
    }
}

pub(super) struct Ledger {
    dir: PathBuf,
    pub state: State,
    journal: File,
    boot: Option<String>,
}

impl Ledger {
    pub(super) fn open(dir: &Path, state: Option<State>) -> Result<Self> {
        let path = dir.join(JOURNAL);
        let journal = OpenOptions::new().create(true).append(true).open(&path).at(&path)?;
        let is_new = state.is_none();
        let state = state.unwrap_or(State { format_version: FORMAT_VERSION, ..State::default() });
        let ledger = Self { dir: dir.into(), state, journal, boot: this_boot() };
        if is_new {
            ledger.save()?;
        }
        Ok(ledger)
    }

    pub(super) fn record(&mut self, path: &str, held: Held) -> Result<()> {
        let line = Line { path: path.into(), held, boot: self.boot.clone() };
        // The newline goes first, to end any line that a full disk cut short.
        let text = format!("\n{}", serde_json::to_string(&line).at(&self.dir)?);
        self.state.held.insert(line.path, line.held);
        self.journal.write_all(text.as_bytes()).at(&self.dir.join(JOURNAL))
    }

    /// Records that the folder is about to change, so that after a kill nothing is believed of it.
    pub(super) fn doubt(&mut self, path: &str) -> Result<()> {
        let origin = self.state.held.get(path).map(|held| held.origin.clone()).unwrap_or_default();
        self.record(path, Held { key: None, origin: Origin { written: None, ..origin } })
    }

    /// Whether files have been written since the state was last saved.
    pub(super) fn has_news(&self) -> bool {
        self.journal.metadata().map_or(true, |journal| journal.len() > 0)
    }

    pub(super) fn save(&self) -> Result<()> {
        let path = self.dir.join(STATE);
        write_atomically(&path, &serde_json::to_vec(&self.state).at(&path)?)?;
        self.journal.set_len(0).at(&self.dir.join(JOURNAL))
    }
}
