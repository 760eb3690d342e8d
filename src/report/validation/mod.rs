//! The reports of `scan` and `validate`.
