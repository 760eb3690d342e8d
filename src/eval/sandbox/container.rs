//! One container for each command, through the flags that Docker and Podman share.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::{Job, Place, Room};
use crate::model::Result;
use crate::process::{Finished, Limits, run_limited};

const REMOVAL: Limits = Limits { time: Duration::from_secs(60), output_bytes: 0 };
/// After our own limit, so that it matters only if we were killed.
const INNER_LIMIT_MARGIN: u64 = 10;

pub fn run(
    room: &Room,
    engine: &Path,
    image: &str,
    own_env: &[(&str, String)],
    job: &Job,
    shown: &[(PathBuf, String)],
    start: impl FnOnce(Command) -> Result<Finished>,
) -> Result<Finished> {
    let name = room.scratch.path().file_name().unwrap_or_default();
    let mut command = Command::new(engine);
    command.args(["run", "--rm", "--interactive", "--name"]).arg(name);
    command.args(["--cap-drop=ALL", "--security-opt=no-new-privileges", "--pids-limit=1024"]);
    if !job.network {
        command.arg("--network=none");
    }
    // The trial's folders belong to the user, who must be able to remove what is written there.
    let (user, group) = (rustix::process::getuid(), rustix::process::getgid());
    command.arg(format!("--user={}:{}", user.as_raw(), group.as_raw()));
    if engine.ends_with("podman") && !user.is_root() {
        command.arg("--userns=keep-id");
    }
    for place in Place::ALL {
        command.arg(format!("--volume={}:{}:Z", room.host(place).display(), place.mount_point()));
    }
    command.args(room.sandbox.mounts.iter().map(|mount| format!("--volume={0}:{0}:ro", mount.display())));
    command.args(shown.iter().map(|(path, inside)| format!("--volume={}:{inside}:ro", path.display())));
    command.args(own_env.iter().map(|(name, value)| format!("--env={name}={value}")));
    command.args(job.env.iter().map(|(name, _)| format!("--env={name}")));
    command.arg(format!("--workdir={}", Place::Workspace.mount_point()));
    let seconds = job.time.as_secs() + INNER_LIMIT_MARGIN;
    command.args(["--entrypoint=timeout", "--", image, "-s", "KILL", &seconds.to_string()]).args(&job.words);

    let finished = start(command)?;
    if finished.status.is_none() {
        // Killing the client leaves the container running. If this fails, the inner limit ends it.
        let _ = run_limited(Command::new(engine).args(["kill"]).arg(name), b"", REMOVAL);
        let _ = run_limited(Command::new(engine).args(["rm", "--force"]).arg(name), b"", REMOVAL);
    }
    Ok(finished)
}
