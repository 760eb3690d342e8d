//! The search index over the latest run.
