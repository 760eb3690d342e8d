//! The relay's socket, open for the length of one trial.

use std::fs::File;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::fd::AsRawFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use super::Relay;
use super::wire::Refusal;
use crate::eval::sandbox::{Room, bridge};
use crate::model::{Error, Result};

const MOST_CONNECTIONS: usize = 32;
/// How long the agent may stall in the middle of a call.
const PATIENCE: Option<Duration> = Some(Duration::from_secs(120));

/// Stops when dropped.
pub struct Listening {
    /// Where a program in the room finds the relay.
    pub origin: String,
    /// Whether that program must be started behind the bridge.
    pub is_bridged: bool,
    is_stopped: Arc<AtomicBool>,
    wake: Box<dyn Fn()>,
}

impl Listening {
    pub fn start(relay: &Arc<Relay>, room: &Room, network: bool, time: Duration) -> Result<Self> {
        let server =
            Server { relay: relay.clone(), deadline: Instant::now() + time, is_stopped: Arc::default() };
        let started = match room.shares_loopback(network) {
            true => server.on_loopback(),
            false => server.in_folder(&room.socket_dir()?),
        };
        started.map_err(|cause| Error::unfinished(format!("the relay to the model cannot start: {cause}")))
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        self.is_stopped.store(true, Ordering::SeqCst);
        (self.wake)();
    }
}

struct Server {
    relay: Arc<Relay>,
    deadline: Instant,
    is_stopped: Arc<AtomicBool>,
}

impl Server {
    fn on_loopback(self) -> io::Result<Listening> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let (address, is_stopped) = (listener.local_addr()?, self.is_stopped.clone());
        self.spawn(move || {
            let (stream, _) = listener.accept()?;
            stream.set_nodelay(true).and(stream.set_read_timeout(PATIENCE))?;
            stream.set_write_timeout(PATIENCE).map(|()| stream)
        })?;
        let wake = Box::new(move || drop(TcpStream::connect(address)));
        Ok(Listening { origin: format!("http://{address}"), is_bridged: false, is_stopped, wake })
    }

    fn in_folder(self, dir: &Path) -> io::Result<Listening> {
        // A socket's path may be only about a hundred bytes long, and the folder's can be longer.
        let dir = File::open(dir)?;
        let path = move || format!("/proc/self/fd/{}/{}", dir.as_raw_fd(), bridge::SOCKET_NAME);
        let (listener, is_stopped) = (UnixListener::bind(path())?, self.is_stopped.clone());
        self.spawn(move || {
            let (stream, _) = listener.accept()?;
            stream.set_read_timeout(PATIENCE).and(stream.set_write_timeout(PATIENCE)).map(|()| stream)
        })?;
        let wake = Box::new(move || drop(UnixStream::connect(path())));
        Ok(Listening { origin: format!("http://{}", bridge::ADDRESS), is_bridged: true, is_stopped, wake })
    }

    fn spawn<C: Read + Write + Send + 'static>(
        self,
        accept: impl Fn() -> io::Result<C> + Send + 'static,
    ) -> io::Result<()> {
        let server = Arc::new(self);
        let listen = move || {
            loop {
                let accepted = accept();
                if server.is_stopped.load(Ordering::SeqCst) {
                    return;
                }
                match accepted {
                    // Each connection that is being served holds one more reference.
                    Ok(mut connection) if Arc::strong_count(&server) > MOST_CONNECTIONS => {
                        let _ = Refusal::new(503, "too many calls at once").send(&mut connection);
                    }
                    Ok(connection) => {
                        let server = server.clone();
                        // Without a thread the connection closes, which the agent reports.
                        let _ = thread::Builder::new()
                            .spawn(move || server.relay.serve(connection, server.deadline));
                    }
                    Err(_) => thread::sleep(Duration::from_millis(50)),
                }
            }
        };
        thread::Builder::new().spawn(listen).map(drop)
    }
}
