//! Audits a registry of agent skills. The command line is the whole public interface.

use std::ffi::OsString;
use std::process::ExitCode;

mod advisory;
mod baseline;
mod checks;
mod cli;
mod dedupe;
mod diff;
mod disk;
mod eval;
mod evolve;
mod facts;
mod flow;
mod gate;
mod index;
mod inputs;
mod library;
mod lift;
mod mcp;
mod model;
mod net;
mod nightly;
mod origin;
mod package;
mod process;
mod prose;
mod report;
mod review;
mod rules;
mod scan;
mod search;
mod signature;
mod skill;
mod store;
mod sync;
mod syntax;
mod text;
mod triage;

/// The modules, opened to benches and fuzz targets. No stability promise.
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals {
    macro_rules! open {
        ($($name:ident),*) => {$(
            pub mod $name {
                pub use crate::$name::*;
            }
        )*};
    }
    open!(
        checks, dedupe, facts, index, lift, model, net, rules, scan, search, skill, store, sync, syntax, text
    );
}

/// Runs the `catalog` command line. The first argument is the program's name.
pub fn run(args: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
    cli::run(args.into_iter().map(Into::into).collect())
}
