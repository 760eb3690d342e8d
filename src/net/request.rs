//! What is asked of a server, and what it answers.

use std::time::Instant;

use serde::de::DeserializeOwned;
use url::Url;

use crate::model::{Error, Result};

const DEFAULT_LIMIT: u64 = 32 << 20;
/// A parsed value can take forty times the bytes that it was sent in.
const MOST_JSON_VALUES: usize = 4_000_000;

/// Parses an address that the user gave. Only `http` and `https` pass.
pub fn web_url(text: &str) -> Result<Url> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| Error::usage(format!("`{}` is not an http or https URL", crate::text::redact(text))))
}

/// The address without its login, query or fragment, any of which may hold a secret.
pub fn shown_url(url: &Url) -> String {
    let mut url = url.clone();
    // These fail only for an address with no host, which has no login either.
    let _ = (url.set_username(""), url.set_password(None));
    url.set_query(None);
    url.set_fragment(None);
    url.into()
}

/// A bearer token, bound to the one scheme, host and port that may see it.
#[derive(Clone)]
pub struct Token {
    origin: url::Origin,
    secret: String,
}

impl Token {
    pub fn new(home: &Url, secret: &str) -> Self {
        Self { origin: home.origin(), secret: secret.trim().into() }
    }

    pub(super) fn header_for(&self, url: &Url) -> Option<String> {
        (url.origin() == self.origin).then(|| format!("Bearer {}", self.secret))
    }

    /// Servers quote a token that they refuse.
    pub(super) fn hide_in(&self, text: String) -> String {
        if self.secret.is_empty() { text } else { text.replace(&self.secret, "[token]") }
    }
}

/// What a server said of a reply, to ask later whether it has changed.
#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Validators {
    pub etag: Option<String>,
    pub last_modified: Option<String>,
}

impl Validators {
    pub fn is_empty(&self) -> bool {
        self.etag.is_none() && self.last_modified.is_none()
    }
}

#[derive(Clone)]
pub struct Request {
    pub(super) url: Url,
    pub(super) json: Option<Vec<u8>>,
    pub(super) token: Option<Token>,
    pub(super) headers: Vec<(String, String)>,
    pub(super) validators: Validators,
    pub(super) limit: u64,
    pub(super) deadline: Option<Instant>,
}

impl Request {
    pub fn get(url: Url) -> Self {
        Self {
            url,
            json: None,
            token: None,
            headers: Vec::new(),
            validators: Validators::default(),
            limit: DEFAULT_LIMIT,
            deadline: None,
        }
    }

    pub fn post_json(url: Url, body: &serde_json::Value) -> Self {
        Self { json: Some(body.to_string().into_bytes()), ..Self::get(url) }
    }

    pub fn token(self, token: Option<&Token>) -> Self {
        Self { token: token.cloned(), ..self }
    }

    /// The most bytes that the reply may hold once decompressed.
    pub fn limit(self, limit: u64) -> Self {
        Self { limit, ..self }
    }

    /// No try, and no wait between tries, runs past this.
    pub fn deadline(self, at: Instant) -> Self {
        Self { deadline: Some(at), ..self }
    }

    /// Makes the request conditional: see [`Response::is_unchanged`].
    pub fn unless_unchanged(self, validators: &Validators) -> Self {
        Self { validators: validators.clone(), ..self }
    }
}

pub struct Response {
    /// Where the reply came from, after any redirects.
    pub url: Url,
    /// Empty after a download.
    pub body: Vec<u8>,
    pub(super) status: u16,
    pub(super) headers: Vec<(String, String)>,
}

impl Response {
    /// A reply that no server gave.
    #[cfg(feature = "internals")]
    pub fn of(url: Url, body: Vec<u8>) -> Self {
        Self { url, body, status: 200, headers: Vec::new() }
    }

    /// `name` is lower case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn is_unchanged(&self) -> bool {
        self.status == 304
    }

    pub fn validators(&self) -> Validators {
        let owned = |name| self.header(name).map(str::to_owned);
        Validators { etag: owned("etag"), last_modified: owned("last-modified") }
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        if memchr::memchr3_iter(b',', b'[', b'{', &self.body).count() > MOST_JSON_VALUES {
            let url = shown_url(&self.url);
            return Err(Error::unfinished(format!(
                "{url}: more values than the limit of {MOST_JSON_VALUES}"
            )));
        }
        serde_json::from_str(&crate::text::decode(&self.body)).map_err(|cause| {
            let cause: String = crate::text::redact(&cause.to_string()).chars().take(200).collect();
            Error::unfinished(format!("{}: not the JSON expected: {cause}", shown_url(&self.url)))
        })
    }
}
