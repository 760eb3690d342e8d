//! Mirrors sources into the store.
