//! Text as people save it, and text made safe to show.

mod decode;
mod diff;
mod inert;
mod lines;
mod redact;
mod runs;
mod spaces;
mod tokens;
pub mod unmask;
pub mod words;

pub use decode::{Decoded, decode, decode_surely, looks_binary};
pub use diff::redacted_diff;
pub use inert::{inert_json, inert_line, inert_lines, is_invisible, shorten};
pub use lines::{Locator, line_around, paragraph_around};
pub use redact::{
    Redacted, looks_random, mask, password_spans, real_path, redact, redact_fields, redact_name,
    redact_paths_and_logins, shaped_spans,
};
pub use runs::long_runs;
pub use spaces::{is_odd_space, name_of_space, odd_space_hint};
pub use tokens::estimate_tokens;
