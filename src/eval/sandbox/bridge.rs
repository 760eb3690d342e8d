//! The one way out of a sandbox with no network. Agents speak only TCP, so this program runs again
//! inside, and joins a port on the sandbox's own loopback to a socket file that is served outside.

use std::ffi::OsString;
use std::io;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, thread};

use crate::model::{AtPath, Error, Result};

/// As the first argument, it makes this program the bridge.
pub const FLAG: &str = "--bridge-to-relay";
/// Below the ports that the kernel hands out. The loopback is new, so it is free.
pub const ADDRESS: &str = "127.0.0.1:28471";
pub const SOCKET_NAME: &str = "socket";
const SOCKET_DIR: &str = "/.relay/link";
const PROGRAM_DIR: &str = "/.relay/program";

/// What a sandbox needs to start a command behind the bridge.
#[derive(Default)]
pub(super) struct Bridge {
    /// Paths on the host, and where each shows, read-only.
    pub mounts: Vec<(PathBuf, String)>,
    /// These go before the command.
    pub words: Vec<String>,
}

impl Bridge {
    /// The program brings its own loader and libraries, so that it starts in any image.
    pub fn new(socket_dir: PathBuf) -> Result<Self> {
        if !cfg!(target_os = "linux") {
            return Err(Error::usage("a preset agent can reach its model from a container only on Linux"));
        }
        let (own, maps) = (Path::new("/proc/self/exe"), Path::new("/proc/self/maps"));
        let (program, maps) = (own.read_link().at(own)?, fs::read_to_string(maps).at(maps)?);
        let code = maps.lines().filter(|line| line.split(' ').nth(1).is_some_and(|mode| mode.contains('x')));
        let mut libraries: Vec<&Path> =
            code.filter_map(|line| Some(Path::new(&line[line.find('/')?..]))).collect();
        libraries.retain(|path| *path != program && path.is_file());
        libraries.dedup();

        let mut bridge = Self { mounts: vec![(socket_dir, SOCKET_DIR.into())], words: Vec::new() };
        let mut show = |path: &Path| {
            let inside = format!("{PROGRAM_DIR}/{}", bridge.mounts.len());
            bridge.mounts.push((path.into(), inside.clone()));
            inside
        };
        let is_loader =
            |path: &&Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"ld-"));
        let (loader, others): (Vec<_>, Vec<_>) = libraries.into_iter().partition(is_loader);
        if let Some(loader) = loader.first() {
            let preloaded = others.into_iter().map(&mut show).collect::<Vec<_>>().join(":");
            bridge.words.extend([show(loader), "--preload".into(), preloaded]);
        }
        bridge.words.extend([show(&program), FLAG.into()]);
        Ok(bridge)
    }
}

/// Inside the sandbox: runs `command` while the port is open, and gives its exit code.
pub fn run(program: &OsString, args: &[OsString]) -> io::Result<u8> {
    let listener = TcpListener::bind(ADDRESS)?;
    let mut child = Command::new(program).args(args).spawn()?;
    thread::spawn(move || {
        for inner in listener.incoming().flatten() {
            // On any failure the connection closes, which the agent reports.
            let _ = thread::Builder::new().spawn(move || join(&inner));
        }
    });
    let status = child.wait()?;
    Ok(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}

fn join(mut inner: &TcpStream) -> io::Result<()> {
    let mut outer = &UnixStream::connect(Path::new(SOCKET_DIR).join(SOCKET_NAME))?;
    inner.set_nodelay(true)?;
    thread::scope(|scope| {
        thread::Builder::new().spawn_scoped(scope, move || {
            let _ = io::copy(&mut inner, &mut outer);
            outer.shutdown(Shutdown::Write)
        })?;
        let _ = io::copy(&mut outer, &mut inner);
        inner.shutdown(Shutdown::Both)
    })
}
