//! What registries answer, read with no I/O. Every name that comes out is safe in a path.

pub mod clawhub;
pub mod skills_sh;
pub mod well_known;
