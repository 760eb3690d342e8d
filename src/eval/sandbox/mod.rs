//! Where a skill's code runs: under bubblewrap, in a container, or, if the user insists, on the host.

pub mod bridge;
mod bubblewrap;
mod container;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use self::bridge::Bridge;
use crate::disk::{Scratch, read_limited};
use crate::model::{AtPath, Error, Result};
use crate::process::{Finished, Limits, run_limited};

const SYSTEM_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const MOST_OUTPUT_BYTES: usize = 16 << 20;
/// Long enough for a container engine to fetch an image.
const START_TIME: Duration = Duration::from_secs(300);

#[derive(Debug, Clone)]
pub enum Isolation {
    Bubblewrap {
        program: PathBuf,
    },
    Container {
        engine: PathBuf,
        image: String,
    },
    /// Fresh folders and a clean environment, but every file of the user's is within reach.
    None {
        search_path: OsString,
    },
}

#[derive(Debug, Clone)]
pub struct Sandbox {
    pub isolation: Isolation,
    /// Real paths on the host that show, read-only, at the same place inside.
    pub mounts: Vec<PathBuf>,
    /// The user's home, to be covered if it lies inside a system folder.
    pub user_home: Option<PathBuf>,
}

/// A writable folder of a trial.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Workspace,
    Home,
    Temp,
    /// What passes between us and a program: a prompt, a trajectory, scores.
    Logs,
    /// A grader's script and its case.
    Tests,
}

impl Place {
    const ALL: [Self; 5] = [Self::Workspace, Self::Home, Self::Temp, Self::Logs, Self::Tests];

    fn name(self) -> &'static str {
        match self {
            Self::Workspace => "workspace",
            Self::Home => "agent",
            Self::Temp => "tmp",
            Self::Logs => "logs",
            Self::Tests => "tests",
        }
    }

    fn mount_point(self) -> String {
        format!("/{}", self.name())
    }
}

/// One program to run in a [`Room`].
#[derive(Default)]
pub struct Job<'a> {
    pub words: Vec<String>,
    pub input: &'a str,
    pub env: Vec<(String, String)>,
    pub network: bool,
    /// Whether it can reach what is served in [`Room::socket_dir`], at [`bridge::ADDRESS`].
    pub is_bridged: bool,
    pub time: Duration,
}

impl Sandbox {
    pub fn name(&self) -> &'static str {
        match self.isolation {
            Isolation::Bubblewrap { .. } => "bubblewrap",
            Isolation::Container { .. } => "container",
            Isolation::None { .. } => "none",
        }
    }

    /// Runs `words` in an empty room, to find out before any trial whether they can run at all.
    pub fn try_out(&self, words: &[&str]) -> Result<Finished> {
        let words = words.iter().map(|&word| word.to_owned()).collect();
        Room::new(self, Scratch::new("catalog-probe-")?)?.run(Job {
            words,
            time: START_TIME,
            ..Job::default()
        })
    }

    pub fn check(&self) -> Result<()> {
        let finished = self.try_out(&["sh", "-c", ":"])?;
        let failure = || Error::unfinished(format!("the {} sandbox {}", self.name(), finished.ending()));
        finished.succeeded().then_some(()).ok_or_else(failure)
    }

    /// Finds out before any trial whether an agent could reach the relay.
    pub fn check_bridge(&self, network: bool) -> Result<()> {
        let room = Room::new(self, Scratch::new("catalog-probe-")?)?;
        if room.shares_loopback(network) {
            return Ok(());
        }
        let words = ["sh", "-c", ":"].map(String::from).into();
        let finished = room.run(Job { words, is_bridged: true, time: START_TIME, ..Job::default() })?;
        let failure = || {
            let (name, ending) = (self.name(), finished.ending());
            Error::unfinished(format!("in the {name} sandbox, the bridge to the model's relay {ending}"))
        };
        finished.succeeded().then_some(()).ok_or_else(failure)
    }

    /// `PATH` inside: the `bin` folders that were mounted, then the usual ones.
    fn search_path(&self) -> OsString {
        let mut search_path = OsString::new();
        for mount in &self.mounts {
            let bin = if mount.ends_with("bin") { mount.clone() } else { mount.join("bin") };
            if bin.is_dir() {
                search_path.extend([bin.as_os_str(), ":".as_ref()]);
            }
        }
        search_path.push(match &self.isolation {
            Isolation::None { search_path } => search_path.as_os_str(),
            _ => SYSTEM_PATH.as_ref(),
        });
        search_path
    }
}

/// The fresh folders of one trial. Once a program has run here, any path in them may be a link.
pub struct Room<'a> {
    sandbox: &'a Sandbox,
    scratch: Scratch,
}

impl<'a> Room<'a> {
    pub fn new(sandbox: &'a Sandbox, scratch: Scratch) -> Result<Self> {
        let room = Self { sandbox, scratch };
        for place in Place::ALL {
            fs::create_dir(room.host(place)).at(room.scratch.path())?;
        }
        Ok(room)
    }

    pub fn host(&self, place: Place) -> PathBuf {
        self.scratch.path().join(place.name())
    }

    /// The path that a program in the room knows the folder by.
    pub fn inside(&self, place: Place) -> String {
        match self.sandbox.isolation {
            Isolation::None { .. } => self.host(place).to_string_lossy().into_owned(),
            _ => place.mount_point(),
        }
    }

    /// Whether a program here can reach a port on the host's loopback.
    pub fn shares_loopback(&self, network: bool) -> bool {
        match self.sandbox.isolation {
            Isolation::Bubblewrap { .. } => network,
            Isolation::Container { .. } => false,
            Isolation::None { .. } => true,
        }
    }

    /// No program in the room can write to it.
    pub fn socket_dir(&self) -> Result<PathBuf> {
        let dir = self.scratch.path().join("relay");
        fs::create_dir_all(&dir).at(&dir).map(|()| dir)
    }

    /// Swaps a folder for an empty one, so that nothing planted there is trusted later.
    pub fn renew(&self, place: Place) -> Result<()> {
        let dir = self.host(place);
        fs::rename(&dir, dir.with_extension("used")).and_then(|()| fs::create_dir(&dir)).at(&dir)
    }

    /// Reads a small file that a program wrote, unless a link leads to it.
    pub fn read(&self, place: Place, relative: &str) -> Option<String> {
        let path = self.host(place).join(relative);
        let bytes = (path.canonicalize().ok()? == path).then(|| read_limited(&path, 1 << 20))?;
        Some(crate::text::decode(&bytes.ok()?).into_owned())
    }

    pub fn run(&self, mut job: Job) -> Result<Finished> {
        let bridge = if job.is_bridged { Bridge::new(self.socket_dir()?)? } else { Bridge::default() };
        job.words.splice(..0, bridge.words);
        let own_env = [
            ("HOME", self.inside(Place::Home)),
            ("TMPDIR", self.inside(Place::Temp)),
            ("LANG", "C.UTF-8".into()),
            ("NO_COLOR", "1".into()),
        ];
        let start = |mut command: Command| {
            let limits = Limits { time: job.time, output_bytes: MOST_OUTPUT_BYTES };
            let program = PathBuf::from(command.get_program());
            // Values travel in the environment: arguments show in every user's process list.
            command.envs(job.env.iter().cloned());
            run_limited(&mut command, job.input.as_bytes(), limits).at(&program)
        };
        let mut command = match &self.sandbox.isolation {
            Isolation::Container { engine, image } => {
                return container::run(self, engine, image, &own_env, &job, &bridge.mounts, start);
            }
            Isolation::Bubblewrap { program } => {
                bubblewrap::command(self, program, job.network, &bridge.mounts)?
            }
            Isolation::None { .. } => {
                let mut command = Command::new("/usr/bin/env");
                command.current_dir(self.host(Place::Workspace));
                command
            }
        };
        // Not `--clearenv`: bubblewrap's own process is inside, and /proc shows its environment.
        command.env_clear().envs(own_env).env("PATH", self.sandbox.search_path()).args(&job.words);
        start(command)
    }
}

/// What must be mounted for a program on the host to start: its Node.js packages, its Python
/// environment, or just the file. Never a folder that holds the user's home.
pub fn installation_of(program: &Path, user_home: Option<&Path>) -> PathBuf {
    let packages = program.ancestors().filter(|dir| dir.ends_with("node_modules")).last();
    let environment = || program.ancestors().skip(2).take(1).find(|dir| dir.join("pyvenv.cfg").is_file());
    let hides_home = |dir: &&Path| user_home.is_none_or(|home| !home.starts_with(dir));
    packages.or_else(environment).filter(hides_home).unwrap_or(program).into()
}
