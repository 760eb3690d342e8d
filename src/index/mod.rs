//! The indexes over the latest run: five-word runs, keywords and vectors.

mod bodies;
mod corpus;
mod embedding;
pub mod graph;
mod keywords;
mod meaning;
mod near;
mod prefixes;
mod shingles;
mod standing;
mod terms;
mod vectors;

pub use bodies::Bodies;
pub use corpus::{Corpus, name_of, number_distinct, preference};
pub use embedding::{Embedder, Model, ModelSettings, Unreadable, cosine, unreadable};
pub use keywords::{Keywords, document_key};
pub use meaning::{Meaning, Pending, embed_skill, merge_from};
pub use near::{Hit, MOST_PAIRS, Near};
pub use prefixes::{HELD_SHARE, Prefixes};
pub use shingles::{Likeness, Shingles, run_hashes};
pub use standing::Standing;
#[cfg(feature = "internals")]
pub use vectors::Vectors;
