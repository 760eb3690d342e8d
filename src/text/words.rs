//! Splits text into the words that copies are compared by and searched by.
