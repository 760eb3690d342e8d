//! Looking skills up in a store: by keywords and meaning, or by id.

mod dossier;
mod fold;
mod rank;

pub use dossier::dossier;
pub use rank::{Query, search};
