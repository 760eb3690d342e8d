//! Which skills are duplicates of which.
