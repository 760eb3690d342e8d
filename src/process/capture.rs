//! Reads a pipe to its end in bounded memory.

use std::collections::VecDeque;
use std::io::{ErrorKind, Read};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::Instant;

#[derive(Default)]
struct Kept {
    start: Vec<u8>,
    end: VecDeque<u8>,
    dropped: usize,
}

impl Kept {
    fn push(&mut self, bytes: &[u8], half: usize) {
        let (start, end) = bytes.split_at(bytes.len().min(half - self.start.len()));
        self.start.extend_from_slice(start);
        self.end.extend(end);
        let excess = self.end.len().saturating_sub(half);
        self.end.drain(..excess);
        self.dropped += excess;
    }
}

pub struct Capture {
    kept: Arc<Mutex<Kept>>,
    /// Disconnects when the pipe closes.
    open: mpsc::Receiver<()>,
}

impl Capture {
    pub fn start(mut pipe: impl Read + Send + 'static, limit: usize) -> Self {
        let kept = Arc::new(Mutex::new(Kept::default()));
        let (reading, open) = mpsc::channel();
        let shared = Arc::clone(&kept);
        std::thread::spawn(move || {
            let _reading = reading;
            let mut buffer = vec![0; 64 << 10];
            loop {
                match pipe.read(&mut buffer) {
                    Err(error) if error.kind() == ErrorKind::Interrupted => {}
                    Ok(0) | Err(_) => return,
                    Ok(count) => shared
                        .lock()
                        .unwrap_or_else(PoisonError::into_inner)
                        .push(&buffer[..count], limit / 2),
                }
            }
        });
        Self { kept, open }
    }

    /// What was read when the pipe closed, or at the deadline.
    pub fn finish(self, deadline: Instant) -> String {
        let _ = self.open.recv_timeout(deadline.saturating_duration_since(Instant::now()));
        let kept = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        let mut bytes = kept.start.clone();
        if kept.dropped > 0 {
            bytes.extend(format!("\n[{} bytes left out]\n", kept.dropped).bytes());
        }
        bytes.extend(&kept.end);
        String::from_utf8_lossy(&bytes).into_owned()
    }
}
