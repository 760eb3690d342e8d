//! `library` and `mcp`.
