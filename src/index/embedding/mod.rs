//! Text to vectors, with a model that runs on this machine.

mod download;
mod embedder;
mod facts;
mod onnx;
mod readable;
mod settings;

pub use embedder::{Embedder, cosine, dot};
pub use readable::{Unreadable, unreadable};
pub use settings::{Model, ModelSettings};
