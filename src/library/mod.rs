//! One agent's own folder of skills, in the layout that Hermes Agent uses.
//!
//! Reading needs only a [`Library`]. Every change to a skill's folder goes through a [`Writer`],
//! which keeps the earlier version and survives a kill.

mod archive;
mod authoring;
mod curate;
mod duplicates;
mod entry;
mod guard;
mod history;
mod install;
mod journal;
mod json_file;
mod leftovers;
mod listing;
mod lock_file;
mod merge_plan;
mod package;
mod promote;
mod quarantine;
mod registry_view;
mod snapshot;
mod tree;
mod update;
mod usage;
mod validation;
mod verdicts;
mod verify;
mod view;
mod visibility;

use std::path::{Path, PathBuf};

pub use authoring::{Draft, Edit};
pub use curate::{CurateSettings, Owner, Plan, Transition};
pub use duplicates::Comparer;
pub use entry::Entry;
pub use guard::{Guard, Return};
pub use history::{Event, Stage};
pub use install::{Arrival, Installer, Outcome};
pub use journal::Writer;
pub use listing::{Listed, first_holding};
pub use package::Package;
pub use promote::Evidence;
pub use registry_view::{SERVED, view_in_registry};
pub use update::Difference;
pub use validation::Validation;
pub use verdicts::Verdicts;
pub use verify::{Integrity, Verified};
pub use visibility::Agent;

use crate::model::{AtPath, Error, Result};

const HUB: &str = ".hub";
const ARCHIVE: &str = ".archive";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Library {
    /// With every link resolved.
    root: PathBuf,
}

impl Library {
    pub fn open(dir: &Path) -> Result<Self> {
        let root = dir.canonicalize().at_input(dir)?;
        std::fs::read_dir(&root).at_input(dir)?;
        if is_skill(&root) {
            return Err(Error::usage(format!(
                "{}: this is a skill, not a library. Name the folder that holds it",
                dir.display()
            )));
        }
        Ok(Self { root })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    fn hub(&self) -> PathBuf {
        self.root.join(HUB)
    }

    /// What only we read. It is inside `.hub`, which agents do not load skills from.
    fn own_dir(&self) -> PathBuf {
        self.hub().join("catalog")
    }

    /// A path that one of the library's own files names. Neither `..` nor a link may lead it outside.
    fn inside(&self, relative: &str) -> Result<PathBuf> {
        let path = crate::disk::confined_relative(relative).map(|relative| self.root.join(relative));
        let stays_inside = |path: &PathBuf| {
            let above = path.ancestors().skip(1).find_map(|folder| folder.canonicalize().ok());
            above.is_some_and(|folder| folder.starts_with(&self.root))
        };
        path.filter(stays_inside).ok_or_else(|| Error::usage(format!("`{relative}` is outside the library")))
    }
}

fn is_skill(dir: &Path) -> bool {
    let mut items = std::fs::read_dir(dir).into_iter().flatten().flatten();
    items.any(|item| crate::skill::is_skill_md(item.file_name()) && !item.path().is_dir())
}

/// Unlike `Path::exists`, true of a dangling link too.
fn is_taken(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// A time as Hermes writes it.
fn now() -> String {
    jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%S%.6f+00:00").to_string()
}
