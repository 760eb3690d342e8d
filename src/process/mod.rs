//! Runs another program under a time limit, and leaves none of its processes behind.

mod capture;

use std::ffi::OsStr;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use capture::Capture;

/// How long a process that left the group may hold the pipes open after the end.
const DRAIN_TIME: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub time: Duration,
    /// For each stream. Past it, the start and the end are kept.
    pub output_bytes: usize,
}

#[derive(Debug)]
pub struct Finished {
    /// `None` if the time ran out.
    pub status: Option<ExitStatus>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }

    /// How it ended, with its last words: for an error message.
    pub fn ending(&self) -> String {
        let how = match self.status.map(|status| status.code()) {
            None => "ran out of time".to_owned(),
            Some(None) => "was killed by a signal".to_owned(),
            Some(Some(code)) => format!("exited with {code}"),
        };
        let mut lines = self.stdout.lines().chain(self.stderr.lines());
        match lines.rfind(|line| !line.trim().is_empty()) {
            Some(line) => format!("{how}: {}", line.trim()),
            None => how,
        }
    }
}

/// A process group that is killed when this is dropped, or when this program dies in any way.
struct Group(Child);

impl Group {
    fn start() -> io::Result<Self> {
        // The leader's `read` returns only when our end of its pipe closes.
        let mut leader = Command::new("/bin/sh");
        leader.args(["-c", "read _; kill -s KILL 0"]).env_clear().process_group(0);
        leader.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Self)
    }

    fn id(&self) -> Pid {
        Pid::from_child(&self.0)
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // Both fail only if the group is already gone.
        let _ = kill_process_group(self.id(), Signal::KILL);
        let _ = self.0.wait();
    }
}

/// Runs `command` with `input` on its standard input. An error means that it could not start.
pub fn run_limited(command: &mut Command, input: &[u8], limits: Limits) -> io::Result<Finished> {
    let group = Group::start()?;
    command.process_group(group.id().as_raw_nonzero().get());
    command.stdin(if input.is_empty() { Stdio::null() } else { Stdio::piped() });
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    if let Some(mut stdin) = child.stdin.take() {
        let input = input.to_vec();
        // A program need not read its input.
        thread::spawn(move || drop(stdin.write_all(&input)));
    }
    let stdout = child.stdout.take().map(|pipe| Capture::start(pipe, limits.output_bytes));
    let stderr = child.stderr.take().map(|pipe| Capture::start(pipe, limits.output_bytes));

    let pid = Pid::from_child(&child);
    let (sender, ended) = mpsc::channel();
    thread::spawn(move || sender.send(child.wait()));
    let status = ended.recv_timeout(limits.time).ok().transpose()?;
    if status.is_none() {
        // It may have moved to a group of its own.
        let _ = kill_process_group(pid, Signal::KILL);
    }
    drop(group);
    let deadline = Instant::now() + DRAIN_TIME;
    let text = |capture: Option<Capture>| capture.map(|capture| capture.finish(deadline)).unwrap_or_default();
    Ok(Finished { status, stdout: text(stdout), stderr: text(stderr) })
}

/// The executable that a shell would start for `name`, given the value of `PATH`.
pub fn find_program(name: &str, search_path: &OsStr) -> Option<PathBuf> {
    let is_executable = |path: &Path| {
        path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    let found = if name.contains('/') {
        Some(PathBuf::from(name)).filter(|path| is_executable(path))
    } else {
        std::env::split_paths(search_path).map(|dir| dir.join(name)).find(|path| is_executable(path))
    };
    std::path::absolute(found?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str, input: &str, milliseconds: u64) -> Finished {
        let limits = Limits { time: Duration::from_millis(milliseconds), output_bytes: 100 };
        run_limited(Command::new("sh").args(["-c", script]), input.as_bytes(), limits).unwrap()
    }

    #[test]
    fn input_goes_in_and_both_streams_come_out() {
        let finished = shell("cat; echo no >&2; exit 4", "yes", 60_000);
        assert_eq!((finished.stdout.as_str(), finished.ending().as_str()), ("yes", "exited with 4: no"));
    }

    #[test]
    fn a_flood_keeps_its_start_and_its_end() {
        let stdout = shell("echo first; seq 100000; echo last", "", 60_000).stdout;
        assert!(stdout.starts_with("first\n") && stdout.ends_with("last\n") && stdout.len() < 200);
    }

    #[test]
    fn the_time_limit_ends_a_program() {
        assert!(shell("sleep 600", "", 50).status.is_none());
    }

    #[test]
    fn a_background_child_dies_with_its_parent() {
        let finished = shell("sleep 600 & echo $!", "", 60_000);
        let stat = || std::fs::read_to_string(format!("/proc/{}/stat", finished.stdout.trim()));
        let is_gone = || {
            thread::sleep(Duration::from_millis(10));
            stat().ok().is_none_or(|stat| stat.contains(") Z"))
        };
        assert!(finished.succeeded() && (0..3000).any(|_| is_gone()));
    }
}
