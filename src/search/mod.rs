//! Looking skills up: by keywords and meaning, or by id.

mod dossier;
mod fold;
mod listing;
mod rank;

pub use dossier::{dossier, package};
pub use listing::best_matches;
pub use rank::{Query, search};
