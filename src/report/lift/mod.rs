//! Lift as a table and as a forest plot.
