//! The morning page: one HTML file over the whole store.
