//! Whose a skill is, since when, and under which licence.

mod checkouts;
mod history;
mod owner;
mod sightings;

pub use checkouts::Checkouts;
pub use history::History;
pub use owner::{owner_in_path, owner_of_url};
pub use sightings::Sightings;
