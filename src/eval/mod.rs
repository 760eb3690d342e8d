//! Runs trials of a skill. The only code that executes one.

pub mod agent;
mod bench;
pub mod cases;
pub mod grade;
mod journal;
mod model;
mod paired;
pub mod relay;
pub mod sandbox;
mod subject;
mod transcript;

pub use bench::{Bench, Trial};
pub use journal::{Journal, Record};
pub use model::{Budget, Model};
pub use paired::{Pairing, Tally, run_paired};
pub use subject::{Refusal, SkillText, Subject};
pub use transcript::{Outcome, Step, Transcript};
