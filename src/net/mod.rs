//! Everything that leaves the machine: one HTTP client, git, and the chat endpoint.

pub mod chat;
mod failure;
pub mod git;
mod guard;
mod http;
mod request;
mod retry;
mod stream;
mod transport;

pub use failure::{Failure, HttpError};
pub use guard::Reach;
pub use http::{Client, HttpSettings};
pub use request::{Request, Response, Token, Validators, shown_url, web_url};
pub use stream::{Stream, Streamer};
pub use url::Url;
