//! Rule data, the operator's policy, and the two-stage matcher.

mod confirm;
mod cue;
mod policy;
mod prefilter;
mod set;
mod signal;
mod spec;
mod template;

pub use cue::{Cue, Cues};
pub use policy::{Override, Policy};
pub use set::{Match, Matches, RuleId, RuleSet, Subject};
pub use signal::Signal;
pub use spec::{Example, Reads, Rule, Verifier};
