//! `sync`, `nightly`, `merge` and shards.
