//! A run's folder: what it was started with, and one file for each finished trial.

use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Transcript;
use super::grade::Grades;
use crate::disk::{FileLock, Scratch, create_private_dir, read_limited, refuse_newer, write_atomically};
use crate::model::{AtPath, Digest, Error, Observer, Result};

const FORMAT_VERSION: u32 = 1;
const MANIFEST: &str = "run.json";
const LOCK: &str = ".lock";
const TRIALS_DIR: &str = "trials";
const LARGEST_FILE: u64 = 256 << 20;

#[derive(Serialize)]
struct Versioned<T> {
    format_version: u32,
    #[serde(flatten)]
    content: T,
}

#[derive(Serialize, Deserialize)]
struct Manifest {
    evaluation_id: String,
    /// A digest of everything that could change a result.
    fingerprint: String,
    started_at: Timestamp,
}

/// One trial as it is kept. Its text is redacted.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Record {
    pub case_id: String,
    pub arm: String,
    pub attempt: u32,
    pub seconds: f64,
    pub time_limit: f64,
    #[serde(flatten)]
    pub transcript: Transcript,
    #[serde(flatten)]
    pub grades: Grades,
    /// Set until the judge has answered. A resumed run asks again, and does not run the agent again.
    pub awaits_judge: bool,
    /// Why the grader or the judge gave no score.
    pub grading_error: Option<String>,
}

pub struct Journal {
    dir: PathBuf,
    manifest: Manifest,
    scratch_prefix: String,
    _lock: FileLock,
}

impl Journal {
    /// Starts a run in `dir`, or resumes the one that is there. `fresh` sets that one aside.
    pub fn open(dir: &Path, fingerprint: Digest, fresh: bool, observer: &dyn Observer) -> Result<Self> {
        let shown = dir.display();
        let names = || fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.file_name());
        if !dir.join(MANIFEST).exists() && names().any(|name| !name.as_encoded_bytes().starts_with(b".")) {
            return Err(Error::usage(format!("{shown}: holds other files; name an empty folder with --out")));
        }
        create_private_dir(dir).map_err(Error::usage)?;
        let lock =
            FileLock::acquire(&dir.join(LOCK), || observer.note(&format!("waiting for the run in {shown}")))?;
        // Read even for a fresh start: it shows that the folder is ours to move.
        let earlier: Option<Manifest> = load(&dir.join(MANIFEST))?;
        let manifest = match earlier {
            Some(earlier) if !fresh && earlier.fingerprint == fingerprint.to_string() => earlier,
            Some(_) if !fresh => {
                return Err(Error::usage(format!(
                    "{shown}: holds a run of another skill, cases or agent; name another --out, or pass --fresh"
                )));
            }
            Some(_) => {
                // Trials cost money, so the earlier run is moved aside and not deleted.
                let aside = set_aside(dir)?;
                observer.note(&format!("the earlier run is now in {}", aside.display()));
                return Self::open(dir, fingerprint, false, observer);
            }
            None => start(dir, fingerprint)?,
        };
        let real = dir.canonicalize().at(dir)?;
        let scratch_prefix = format!("catalog-{}-", short(Digest::of(real.as_os_str().as_encoded_bytes())));
        Scratch::sweep(&scratch_prefix);
        fs::create_dir_all(dir.join(TRIALS_DIR)).at(dir)?;
        Ok(Self { dir: dir.into(), manifest, scratch_prefix, _lock: lock })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn evaluation_id(&self) -> &str {
        &self.manifest.evaluation_id
    }

    pub fn started_at(&self) -> Timestamp {
        self.manifest.started_at
    }

    /// A temporary folder that the next start of this run removes, should this one be killed.
    pub fn scratch(&self) -> Result<Scratch> {
        Scratch::new(&self.scratch_prefix)
    }

    pub fn load<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        load(&self.dir.join(name))
    }

    pub fn save(&self, name: &str, content: &impl Serialize) -> Result<()> {
        save(&self.dir.join(name), content)
    }

    /// A case's id may be any text, so the name holds what is plain of it, and a digest.
    pub fn trial_file(case_id: &str, arm: &str, attempt: u32) -> String {
        let plain = case_id.chars().filter(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_')).take(60);
        let digest = short(Digest::of(case_id.as_bytes()));
        format!("{TRIALS_DIR}/{}.{digest}.{arm}.{attempt}.json", plain.collect::<String>())
    }

    /// A name for the folder of the run with this fingerprint.
    pub fn folder_name(label: &str, fingerprint: Digest) -> String {
        let label: String =
            label.chars().map(|c| if c.is_alphanumeric() { c } else { '-' }).take(60).collect();
        format!("{label}-{}", short(fingerprint))
    }
}

fn short(digest: Digest) -> String {
    digest.0[..5].iter().map(|byte| format!("{byte:02x}")).collect()
}

fn set_aside(dir: &Path) -> Result<PathBuf> {
    let dir = dir.canonicalize().at(dir)?;
    let mut names = (1..).map(|number| dir.with_added_extension(format!("old-{number}")));
    let aside = names.find(|name| !name.exists()).unwrap_or_default();
    fs::rename(&dir, &aside).at(&dir)?;
    Ok(aside)
}

fn start(dir: &Path, fingerprint: Digest) -> Result<Manifest> {
    let started_at = Timestamp::now();
    let evaluation_id =
        format!("eval-{}", short(Digest::of(format!("{fingerprint}{started_at}").as_bytes())));
    let manifest = Manifest { evaluation_id, fingerprint: fingerprint.to_string(), started_at };
    save(&dir.join(MANIFEST), &manifest)?;
    Ok(manifest)
}

fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    if !path.exists() {
        return Ok(None);
    }
    let mut file: serde_json::Value =
        serde_json::from_slice(&read_limited(path, LARGEST_FILE).at(path)?).at_input(path)?;
    refuse_newer(path, &file, "format_version", FORMAT_VERSION)?;
    let version = file.as_object_mut().and_then(|fields| fields.shift_remove("format_version"));
    version.ok_or("is not a file of `eval run` or `evolve`").at_input(path)?;
    serde_json::from_value(file).map(Some).at_input(path)
}

fn save(path: &Path, content: &impl Serialize) -> Result<()> {
    let json =
        serde_json::to_string_pretty(&Versioned { format_version: FORMAT_VERSION, content }).at(path)?;
    write_atomically(path, (crate::text::inert_json(json) + "\n").as_bytes())
}
