//! Rewrites a skill from its failures.
