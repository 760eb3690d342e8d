//! The files that the next commit of the current repository will hold.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::command::cannot_start;
use crate::model::{AtPath, Error, Result};
use crate::process::{Limits, run_limited};

const LIMITS: Limits = Limits { time: Duration::from_secs(300), output_bytes: 1 << 30 };

#[derive(Debug)]
pub struct Tracked {
    /// The real path of the working tree.
    root: PathBuf,
    paths: BTreeSet<PathBuf>,
}

impl Tracked {
    /// Inside a hook, git's variables name the index that is about to be committed, so they are kept.
    pub fn here() -> Result<Self> {
        let ask = |args: &[&str]| {
            let mut git = Command::new("git");
            git.args(["-c", "core.fsmonitor=false"]).args(args).env_remove("GIT_LITERAL_PATHSPECS");
            let finished = run_limited(&mut git, &[], LIMITS).map_err(cannot_start)?;
            match finished.succeeded() {
                true => Ok(finished.stdout),
                false => {
                    Err(Error::usage(format!("--tracked needs a repository, and git {}", finished.ending())))
                }
            }
        };
        let root = PathBuf::from(ask(&["rev-parse", "--show-toplevel"])?.trim_end_matches('\n'));
        let root = root.canonicalize().at(&root)?;
        let listing = ask(&["ls-files", "-z", "--full-name", ":/"])?;
        Ok(Self { paths: listing.split_terminator('\0').map(|path| root.join(path)).collect(), root })
    }

    /// Whether the real `path` is tracked, holds something that is, or lies in a submodule. What lies
    /// outside the repository, behind a link, counts too.
    pub fn has(&self, path: &Path) -> bool {
        // Git's output was read as UTF-8.
        let path = PathBuf::from(&*path.to_string_lossy());
        !path.starts_with(&self.root)
            || path.ancestors().any(|above| self.paths.contains(above))
            || self.paths.range(path.clone()..).next().is_some_and(|next| next.starts_with(&path))
    }
}
