//! Rows in, bytes out.

pub mod alarms;
pub mod changes;
pub mod duplicates;
pub mod lift;
pub mod registry;
pub mod style;
pub mod validation;
