//! How a registry is spoken to: behind the address guard, and asking only for what has changed.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::de::DeserializeOwned;
use sha2::{Digest as _, Sha256};

use super::Registry;
use super::mirror::{Mirror, locked};
use crate::model::{Digest, Error, Result};
use crate::net::{
    Client, Failure, HttpError, HttpSettings, Reach, Request, Response, Token, Url, Validators,
};

pub(super) const LARGEST_LISTING: u64 = 64 << 20;
/// Ends a listing that never would.
pub(super) const MOST_ENTRIES: usize = 5_000_000;
pub(super) const MOST_PAGES: usize = 50_000;

/// The first line of a saved reply. The body follows it.
#[derive(serde::Serialize, serde::Deserialize)]
struct Saved {
    validators: Validators,
    /// Of the body: a saved reply that was cut short is not used.
    digest: String,
}

#[derive(Clone)]
pub(super) struct Web<'a> {
    registry: &'a Registry,
    token: Option<&'a Token>,
    client: Arc<Client>,
    replies: PathBuf,
    used: Arc<Mutex<HashSet<OsString>>>,
}

impl<'a> Web<'a> {
    pub(super) fn new(mirror: &Mirror, registry: &'a Registry) -> Self {
        Self::waiting_up_to(mirror.settings.http.longest_wait, mirror, registry)
    }

    /// It has connections of its own, so its waits hold back no other's requests.
    pub(super) fn waiting_up_to(longest_wait: Duration, mirror: &Mirror, registry: &'a Registry) -> Self {
        let reach =
            if registry.allow_private { Reach::Anywhere } else { Reach::PublicAnd(registry.url.clone()) };
        let client =
            Arc::new(Client::new(HttpSettings { reach, longest_wait, ..mirror.settings.http.clone() }));
        let (token, replies) = (registry.token.as_ref(), mirror.dir.join("replies"));
        Self { registry, token, client, replies, used: Arc::default() }
    }

    /// For what is public, so that an expired token cannot spoil the request.
    pub(super) fn without_token(&self) -> Self {
        Self { token: None, ..self.clone() }
    }

    /// An address under the registry's own.
    pub(super) fn route(&self, path: &[&str], query: &[(&str, &str)]) -> Url {
        let mut url = below(&self.registry.url, path);
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        url
    }

    fn request(&self, url: &Url, limit: u64) -> Request {
        Request::get(url.clone()).token(self.token).limit(limit)
    }

    pub(super) fn get(&self, url: &Url, limit: u64) -> Result<Response, HttpError> {
        self.client.send(&self.request(url, limit))
    }

    /// A conditional request. When nothing has changed, the body is the one saved last time.
    pub(super) fn revalidate(&self, url: &Url, limit: u64) -> Result<Response, HttpError> {
        let name = blake3::hash(url.as_str().as_bytes()).to_hex();
        let path = self.replies.join(name.as_str());
        locked(&self.used).insert(name.as_str().into());
        let (validators, body) = fs::read(&path).ok().and_then(parse_saved).unwrap_or_default();
        let mut response = self.client.send(&self.request(url, limit).unless_unchanged(&validators))?;
        if response.is_unchanged() {
            response.body = body;
        } else if !response.validators().is_empty() {
            let saved =
                Saved { validators: response.validators(), digest: Digest::of(&response.body).to_string() };
            let line = serde_json::to_vec(&saved).unwrap_or_default();
            // Failing to save it only costs a download.
            let _ = fs::create_dir_all(&self.replies)
                .and_then(|()| fs::write(&path, [&line[..], b"\n", &response.body].concat()));
        }
        Ok(response)
    }

    pub(super) fn listing<T: DeserializeOwned>(&self, url: &Url) -> Result<T> {
        self.revalidate(url, LARGEST_LISTING)?.json()
    }

    /// Drops the saved replies that this sync had no use for.
    pub(super) fn tidy(&self) {
        let used = locked(&self.used);
        for saved in fs::read_dir(&self.replies).into_iter().flatten().flatten() {
            if !used.contains(&saved.file_name()) {
                // It will be tried again next time.
                let _ = fs::remove_file(saved.path());
            }
        }
    }
}

fn parse_saved(mut bytes: Vec<u8>) -> Option<(Validators, Vec<u8>)> {
    let body = bytes.split_off(memchr::memchr(b'\n', &bytes)? + 1);
    let saved: Saved = serde_json::from_slice(&bytes).ok()?;
    (saved.digest == Digest::of(&body).to_string()).then_some((saved.validators, body))
}

/// `base` with more path segments, each encoded.
pub(super) fn below(base: &Url, segments: &[&str]) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}

/// Sorts a failed download into the entry's own fault or the server's.
pub(super) fn entry_error(error: HttpError) -> Error {
    let is_general = error.failure.is_passing() || matches!(error.failure, Failure::Status { code: 401, .. });
    if is_general { Error::unfinished(error) } else { Error::usage(error) }
}

pub(super) fn sha256_hex(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}
