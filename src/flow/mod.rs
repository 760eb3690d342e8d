//! Follows text and taint through lowered code, to a fixed point, and says what the code does.
//!
//! Nothing is run. What each command and call reads, writes, sends or runs is in `data/rules/flow`.

mod calls;
mod effects;
mod eval;
mod hosts;
mod invocation;
mod machine;
mod operation;
mod paths;
mod tables;
mod value;

pub use machine::{Trace, Unit};
pub use tables::Tables;

use crate::facts::{Budget, Tags};

/// `units` are read in order, as one program. Each of `files` has its name, and what reading the paths
/// that it lists would give.
pub fn trace(tables: &Tables, units: &[Unit], files: &[(&str, Tags)], budget: &Budget) -> Trace {
    let file_names: Vec<&str> = files.iter().map(|(name, _)| *name).collect();
    let mut machine = machine::Machine::new(tables, &file_names, budget);
    for (name, holds) in files.iter().filter(|(_, holds)| !holds.is_empty()) {
        machine.files.entry(value::file_key(name)).or_default().holds = *holds;
    }
    // Taint only grows, and the budget bounds the rounds.
    while machine.round(units) && budget.unread().is_none() {}
    machine.finish()
}
