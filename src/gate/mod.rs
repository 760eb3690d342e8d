//! Judges a candidate skill against its baseline.
