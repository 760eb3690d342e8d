//! `eval` and `evolve`.
