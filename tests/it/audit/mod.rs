//! `scan`, `validate` and `rules`.
