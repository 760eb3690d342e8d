//! Rule data, the operator's policy, and the two-stage matcher.

mod analysis;
mod clause;
mod confirm;
mod cue;
mod matcher;
pub mod owasp;
mod policy;
mod prefilter;
mod set;
mod sign;
mod signal;
mod spec;
mod template;

pub use analysis::{Analysis, Raised};
pub use cue::{Cue, Cues};
pub use matcher::{Match, Matches};
pub use policy::{Override, Policy};
pub use set::RuleSet;
pub use sign::Spot;
pub use signal::Signal;
pub use spec::{Example, Rule, RuleId, Verifier};
