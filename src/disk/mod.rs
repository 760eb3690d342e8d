//! File operations that survive a kill and stay inside their folder.

mod atomic;
mod confine;
mod lock;

pub use atomic::{create_private_dir, replace_dir, replace_link, sync_dir, write_atomically};
pub use confine::{confined_relative, read_limited};
pub use lock::FileLock;
