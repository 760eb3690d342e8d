//! Rule data, the operator's policy, and the two-stage matcher.

mod confirm;
mod cue;
mod matcher;
mod policy;
mod prefilter;
mod set;
mod signal;
mod spec;
mod template;

pub use cue::{Cue, Cues};
pub use matcher::{Match, Matches, Subject};
pub use policy::{Override, Policy};
pub use set::{RuleId, RuleSet};
pub use signal::Signal;
pub use spec::{Example, Reads, Rule, Verifier};
