//! The parallel pipeline from folders to rows.
