//! Mirroring sources, the nightly job, and shards.

mod absence;
mod carrying;
mod clawhub;
mod credentials;
mod damage;
pub mod fixtures;
mod folders;
mod git;
mod http;
mod nights;
mod shards;
mod skills_sh;
mod upgrade;
mod well_known;
