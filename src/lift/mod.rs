//! Lift and its intervals.
