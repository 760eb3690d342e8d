//! How every git is started.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::Command;

use super::anonymous::{Anonymous, ROUTE_QUERIES};
use crate::model::{Error, Result};
use crate::net::HttpSettings;
use crate::process::{Limits, run_limited};

const SETTINGS: [&str; 8] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "gc.auto=0",
    "maintenance.auto=false",
    // One pack file for each fetch, so that a limit on file size bounds it.
    "fetch.unpackLimit=1",
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=120",
    "credential.interactive=false",
];
/// Set when we run inside someone's hook; they would point git at that repository.
const OUTER_REPOSITORY: [&str; 7] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
    "GIT_NAMESPACE",
];

pub(super) fn configured(mut git: Command, dir: &Path, anonymous: Option<&Anonymous>) -> Command {
    git.arg("--git-dir").arg(dir).args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
    for name in OUTER_REPOSITORY {
        git.env_remove(name);
    }
    git.env("GIT_ALLOW_PROTOCOL", "https:http:ssh:git:file");
    if let Some(anonymous) = anonymous {
        anonymous.apply_to(&mut git);
    }
    // Nobody is there to answer a prompt, from git or from ssh.
    git.env("GIT_TERMINAL_PROMPT", "0").env("SSH_ASKPASS", "false").env("SSH_ASKPASS_REQUIRE", "force");
    git.env("LC_ALL", "C").env("GIT_NO_LAZY_FETCH", "1").env("GIT_LITERAL_PATHSPECS", "1");
    git
}

/// Asks git for the operator's proxy and roots. `route_variables` are those of [`ROUTE_VARIABLES`].
pub fn anonymous(route_variables: &[(OsString, OsString)], http: &HttpSettings) -> Result<Anonymous> {
    let mut answers = String::new();
    for [kind, pattern] in ROUTE_QUERIES {
        let mut git = configured(Command::new("git"), Path::new("/dev/null"), None);
        git.args(["config", "--null", kind, "--get-regexp", pattern]);
        let limits = Limits { time: http.timeout, output_bytes: 1 << 20 };
        let finished = run_limited(&mut git, &[], limits).map_err(cannot_start)?;
        // 1 means that nothing is set.
        if !matches!(finished.status.and_then(|status| status.code()), Some(0 | 1)) {
            return Err(Error::unfinished("git cannot read its settings; `git config --list` says why"));
        }
        answers += &finished.stdout;
    }
    Ok(Anonymous::new(route_variables, &answers))
}

pub(super) fn cannot_start(cause: io::Error) -> Error {
    Error::unfinished(format!("git could not be started: {cause}. Git sources need git on the PATH"))
}
