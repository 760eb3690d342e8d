//! The indexes over the latest run: five-word runs, keywords and vectors.

mod arrays;
mod bodies;
mod bound;
mod copies;
mod corpus;
mod embedding;
mod graph;
mod join;
mod keywords;
mod lookup;
mod meaning;
mod near;
mod overlaps;
mod pair_search;
mod postings;
mod profiles;
mod roster;
mod shingles;
mod standing;
mod storeless;
mod terms;
mod vectors;

pub use bodies::{Bodies, HELD_SHARE};
pub use copies::{held_by, search_copies};
pub use corpus::{Corpus, name_of, number_distinct, preference, text_digest};
pub use embedding::{Embedder, Model, ModelSettings, Unreadable, cosine, unreadable};
pub use keywords::Keywords;
pub use lookup::Lookup;
pub use meaning::{Meaning, Pending, cosines_with, embed_skill, merge_from};
pub use near::{Hit, MOST_PAIRS, Near};
pub use overlaps::{search_overlaps, search_overlaps_share};
pub use roster::{Entry, Kind, Roster, digest_key, name_key};
pub use shingles::{Likeness, Shingles};
pub use storeless::{Copies, copies_among, overlaps_among};
