//! Keyword and meaning search.
