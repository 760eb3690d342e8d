//! Standard output and standard error: results, warnings, logs and progress.

use std::io::{ErrorKind, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::{Mutex, MutexGuard, PoisonError};

use indicatif::{ProgressBar, ProgressStyle};

use super::environment::personal_home;
use super::reply::{Format, Reply, Status, json_object};
use crate::model::{self, Observer, Result};
use crate::report::style::{BAD, WARN};
use crate::text::{inert_lines, redact_paths_and_logins};

pub struct Console {
    format: Format,
    quiet: bool,
    home: Option<String>,
    warnings: Mutex<Vec<String>>,
    bar: Mutex<Option<ProgressBar>>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Console {
    pub(super) fn new(format: Format, quiet: bool) -> Self {
        let home = personal_home().map(|home| format!("{}/", home.to_string_lossy().trim_end_matches('/')));
        Self { format, quiet, home, warnings: Mutex::default(), bar: Mutex::default() }
    }

    /// Takes what the settings file says, now that it has been read.
    pub(super) fn fill_in(&mut self, format: Option<Format>, quiet: bool) {
        self.format = format.unwrap_or(self.format);
        self.quiet |= quiet;
    }

    pub fn format(&self) -> Format {
        self.format
    }

    pub fn warnings(&self) -> Vec<String> {
        locked(&self.warnings).clone()
    }

    /// A path as it may be shown: `~` for the home folder, and nothing that a terminal obeys.
    pub fn shown(&self, path: &Path) -> String {
        self.tidy(&path.to_string_lossy())
    }

    /// As [`Self::shown`], for a message that may name paths.
    pub fn tidy(&self, message: &str) -> String {
        let mut tidied = String::with_capacity(message.len());
        let mut copied = 0;
        for (at, home) in self.home.iter().flat_map(|home| message.match_indices(home.as_str())) {
            if !message[..at].ends_with(|c: char| c.is_alphanumeric() || matches!(c, '.' | '-' | '_')) {
                tidied.extend([&message[copied..at], "~/"]);
                copied = at + home.len();
            }
        }
        tidied.push_str(&message[copied..]);
        inert_lines(&redact_paths_and_logins(&tidied)).into_owned()
    }

    fn log(&self, line: &str) {
        // There is nowhere left to report a failure of standard error.
        let print = || drop(writeln!(anstream::stderr(), "{line}"));
        match &*locked(&self.bar) {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }

    pub(super) fn finish(&self, reply: Result<Reply>) -> ExitCode {
        self.end();
        let reply = reply.unwrap_or_else(|error| self.failure(&error));
        let mut stdout = anstream::stdout().lock();
        match stdout.write_all(reply.output.as_bytes()).and_then(|()| stdout.flush()) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                self.log(&format!("{BAD}error{BAD:#}: standard output: {error}"));
                reply.status.max(Status::Unfinished).into()
            }
            _ => reply.status.into(),
        }
    }

    fn failure(&self, error: &model::Error) -> Reply {
        let message = self.tidy(&error.to_string());
        self.log(&format!("{BAD}error{BAD:#}: {message}"));
        let status = match error.kind() {
            model::ErrorKind::Usage => Status::Usage,
            model::ErrorKind::Unfinished => Status::Unfinished,
        };
        let output = match self.format {
            Format::Text => String::new(),
            Format::Json => {
                json_object(&serde_json::json!({ "error": message }), &self.warnings()).unwrap_or_default()
            }
        };
        Reply { status, output }
    }
}

impl Observer for Console {
    fn warn(&self, message: &str) {
        let message = self.tidy(message);
        self.log(&format!("{WARN}warning{WARN:#}: {message}"));
        locked(&self.warnings).push(message);
    }

    fn note(&self, message: &str) {
        if !self.quiet {
            self.log(&self.tidy(message));
        }
    }

    fn begin(&self, stage: &str, total: u64) {
        self.end();
        if self.quiet || !std::io::stderr().is_terminal() {
            return;
        }
        let style = ProgressStyle::with_template("{msg} [{bar:30}] {human_pos}/{human_len} {eta}")
            .expect("a fixed template")
            .progress_chars("=> ");
        *locked(&self.bar) = Some(ProgressBar::new(total).with_style(style).with_message(self.tidy(stage)));
    }

    fn advance(&self, steps: u64) {
        if let Some(bar) = &*locked(&self.bar) {
            bar.inc(steps);
        }
    }

    fn end(&self) {
        if let Some(bar) = locked(&self.bar).take() {
            bar.finish_and_clear();
        }
    }
}
