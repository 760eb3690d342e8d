//! How long work reports to the command line, which alone prints.

pub trait Observer: Sync {
    /// Something the user should know. It also goes into the JSON reply.
    fn warn(&self, _message: &str) {}
    /// A log line, dropped under `--quiet`.
    fn note(&self, _message: &str) {}
    /// Starts a stage of `total` steps, ending the one before.
    fn begin(&self, _stage: &str, _total: u64) {}
    fn advance(&self, _steps: u64) {}
    fn end(&self) {}
}

/// For work whose progress nobody watches.
pub struct Silent;

impl Observer for Silent {}
