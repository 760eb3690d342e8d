//! Joins the stores of shards into one.
