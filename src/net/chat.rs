//! A chat-completions endpoint.
