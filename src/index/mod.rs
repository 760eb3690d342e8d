//! The indexes over the latest run: five-word runs, keywords and vectors.

mod embedding;
mod shingles;

pub use embedding::{Embedder, Model, ModelSettings, Unreadable, cosine, unreadable};
pub use shingles::{Likeness, Shingles, run_hashes};
