//! Finding skills and reading their files.
