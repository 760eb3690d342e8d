//! Finding and reading `catalog.toml`. Each section has a file here.

pub mod dedupe;
pub mod eval;
pub mod gate;
pub mod library;
pub mod lift;
pub mod nightly;
pub mod review;
pub mod scan;
pub mod sync;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use super::reply::Format;
use crate::model::{AtPath, Error, Observer, Result};
use crate::rules::Policy;
use crate::sync::SourceConfig;

const FILE_NAME: &str = "catalog.toml";
const LARGEST_FILE: u64 = 4 << 20;

#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The folder that holds the file.
    #[serde(skip)]
    dir: PathBuf,
    pub store: Option<PathBuf>,
    pub jobs: Option<NonZeroUsize>,
    pub format: Option<Format>,
    pub quiet: bool,
    pub scan: scan::ScanConfig,
    pub policy: Policy,
    pub dedupe: dedupe::DedupeConfig,
    pub lift: lift::LiftConfig,
    pub gate: gate::GateConfig,
    pub eval: eval::EvalConfig,
    pub review: review::ReviewConfig,
    #[serde(alias = "source")]
    pub sources: Vec<SourceConfig>,
    pub sync: sync::SyncConfig,
    pub nightly: nightly::NightlyConfig,
    pub library: library::LibraryConfig,
}

impl Config {
    /// A path written in the file is relative to the file, or to the home folder after `~/`.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        match (path.strip_prefix("~"), dirs::home_dir()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => self.dir.join(path),
        }
    }
}

/// Reads the file that was named, or the current folder's unless a checked path holds it.
pub(super) fn load(named: Option<&Path>, checked: &[PathBuf], observer: &dyn Observer) -> Result<Config> {
    if let Some(path) = named {
        return read(path);
    }
    let ignore = |path: &Path| {
        observer.warn(&format!(
            "{} is inside a path being checked, so it is ignored. If it is yours, pass it with --config",
            path.display()
        ));
    };
    let here = std::env::current_dir().and_then(|dir| dir.canonicalize()).unwrap_or_default();
    let mut here_is_checked = false;
    for path in checked {
        let Ok(mut real) = path.canonicalize() else { continue };
        if crate::skill::is_skill_md(&real) {
            real.pop();
        }
        here_is_checked |= here.starts_with(&real);
        if real != here && path.join(FILE_NAME).exists() {
            ignore(&path.join(FILE_NAME));
        }
    }
    let default = Path::new(FILE_NAME);
    match (default.exists(), here_is_checked) {
        (true, false) => return read(default),
        (true, true) => ignore(default),
        (false, _) => {}
    }
    Ok(Config::default())
}

fn read(path: &Path) -> Result<Config> {
    let bytes = crate::disk::read_limited(path, LARGEST_FILE).at_input(path)?;
    let text = crate::text::decode(&bytes);
    // The parser's own report quotes the line, which may hold a secret.
    let config: Config = toml::from_str(&text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        let line = before.matches('\n').count() + 1;
        let hint = crate::text::odd_space_hint(&text, line);
        Error::usage(format!("{}:{line}: {}{hint}", path.display(), crate::text::redact(error.message())))
    })?;
    Ok(Config { dir: path.parent().unwrap_or(Path::new("")).into(), ..config })
}
