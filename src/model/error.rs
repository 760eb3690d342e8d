//! The one error type: a message for a person, and the kind that picks the exit code.

use std::fmt::{self, Display};
use std::path::Path;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// Wrong usage, settings or input: trying again will not help.
    Usage,
    /// The work could not be finished.
    Unfinished,
}

#[derive(Debug, Clone)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    pub fn usage(message: impl Display) -> Self {
        Self { kind: ErrorKind::Usage, message: message.to_string() }
    }

    pub fn unfinished(message: impl Display) -> Self {
        Self { kind: ErrorKind::Unfinished, message: message.to_string() }
    }

    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Names the file that a failure is about.
pub trait AtPath<T> {
    /// For our own files: the work could not be finished.
    fn at(self, path: &Path) -> Result<T>;
    /// For a file that the user named: the input is wrong.
    fn at_input(self, path: &Path) -> Result<T>;
}

impl<T, E: Display> AtPath<T> for Result<T, E> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::unfinished(format!("{}: {cause}", path.display())))
    }

    fn at_input(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::usage(format!("{}: {cause}", path.display())))
    }
}
