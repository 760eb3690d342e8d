//! Git as a transport. Objects go into a bare repository and are read back raw: nothing is checked
//! out, so no hook, filter, attribute or submodule has a say.

mod anonymous;
mod command;
mod log;
mod objects;
mod remote;
mod tracked;

pub use anonymous::{Anonymous, ROUTE_VARIABLES};
pub use command::anonymous;
pub use log::{Change, ChangeKind, Log};
pub use objects::{Commit, Object, ObjectKind, Reader};
pub use remote::{Head, Remote, shown_remote};
pub use tracked::Tracked;
