//! The few kinds of fact that every language is lowered to, and the acts that rules read.

mod act;
mod block;
mod budget;
mod code;
mod host;
mod language;
mod piece;
mod tags;

pub use act::{Act, Cue, Cues, Doubt};
pub use block::{Block, Place, Unasked};
pub use budget::{Budget, Limit};
pub use code::{Expr, Function, Redirection};
pub use host::Host;
pub use language::Language;
pub use piece::Piece;
pub use tags::{Tags, Vocabulary, tag};
