//! Text as people save it, and text made safe to show.

mod decode;
mod inert;
mod redact;
mod tokens;
pub mod words;

pub use decode::{decode, looks_binary};
pub use inert::{inert_json, inert_line, inert_lines, is_invisible, shorten};
pub use redact::{Redacted, redact, redact_paths_and_logins};
pub use tokens::estimate_tokens;
