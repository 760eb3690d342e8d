//! `dedupe`, `similar`, `search`, `show` and `doctor`.
