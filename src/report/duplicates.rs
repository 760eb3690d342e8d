//! Duplicates, for a terminal.
