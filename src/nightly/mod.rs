//! The night's stages in their order, and what carries over from one night to the next.

mod baseline;
mod compare;
mod departed;
mod mirror;
mod night;
mod prune;
mod stages;

pub use mirror::mirrored_sources;
pub use night::{Job, Night, run};
pub use prune::prune;
pub use stages::{Stage, Timing};
