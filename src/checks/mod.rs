//! The checks: text in, findings out. No I/O.
