//! From flags, the environment and `catalog.toml` to the ready objects that several commands use.

pub mod alarms;
pub mod embedding;
pub mod endpoint;
pub mod scanner;
pub mod sources;
pub mod supply;
