//! Text to vectors, with a model that runs on this machine.

mod download;
mod embedder;
mod onnx;
mod readable;
mod settings;

pub use embedder::{Embedder, cosine};
pub use readable::{Unreadable, unreadable};
pub use settings::{Model, ModelSettings};
