//! Mirroring sources, the nightly job, and shards.

mod clawhub;
pub mod fixtures;
mod folders;
mod git;
mod http;
mod nights;
mod shards;
mod skills_sh;
mod well_known;
