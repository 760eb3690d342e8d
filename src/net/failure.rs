//! Why a request failed, in a form that a caller can act on.

use std::fmt::{self, Display};

use url::Url;

use super::shown_url;
use crate::model::Error;

const QUOTED_CHARS: usize = 200;

#[derive(Debug, Clone)]
pub enum Failure {
    /// Any status but 2xx or an expected 304, with the start of the reply.
    Status { code: u16, body: String },
    /// No whole reply came: a refused connection, a time-out, a cut body.
    Transport(String),
    /// We would not go on: a private address, a reply past its limit, a bad certificate.
    Refused(String),
    /// The reply could not be saved.
    Disk(String),
}

#[derive(Debug, Clone)]
pub struct HttpError {
    url: String,
    pub failure: Failure,
}

impl HttpError {
    pub(super) fn new(url: &Url, failure: Failure) -> Self {
        Self { url: shown_url(url), failure }
    }

    pub fn status(&self) -> Option<u16> {
        match self.failure {
            Failure::Status { code, .. } => Some(code),
            _ => None,
        }
    }
}

impl Failure {
    /// Whether the same request may succeed later.
    pub fn is_passing(&self) -> bool {
        matches!(
            self,
            Self::Transport(_) | Self::Status { code: 408 | 425 | 429 | 500 | 502..=504 | 529, .. }
        )
    }
}

impl Display for HttpError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.url, self.failure)
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Failure::Status { code, body } => {
                write!(f, "HTTP {code}")?;
                let words = body.split_whitespace().collect::<Vec<_>>().join(" ");
                // An HTML error page says nothing in its first line.
                if words.is_empty() || words.starts_with('<') {
                    return Ok(());
                }
                let said: String = crate::text::redact(&words).chars().take(QUOTED_CHARS).collect();
                write!(f, ": {}", crate::text::inert_line(&said))
            }
            Failure::Transport(cause) | Failure::Refused(cause) | Failure::Disk(cause) => f.write_str(cause),
        }
    }
}

impl From<HttpError> for Error {
    fn from(error: HttpError) -> Self {
        Error::unfinished(error)
    }
}
