//! Requests that are made for someone else: tried once, never redirected, and read as they arrive.

use std::io::Read;
use std::time::{Duration, Instant};

use url::Url;

use super::transport::Transport;
use super::{HttpError, HttpSettings, Request};

pub struct Streamer(Transport);

pub struct Stream {
    pub status: u16,
    /// With names in lower case.
    pub headers: Vec<(String, String)>,
    /// Without any gzip.
    pub body: Box<dyn Read>,
}

impl Streamer {
    pub fn new(patience: Duration) -> Self {
        Self(Transport::new(&HttpSettings {
            silence: patience,
            timeout: patience,
            ..HttpSettings::default()
        }))
    }

    /// A POST of `json`, or else a GET.
    pub fn open(
        &self,
        url: &Url,
        headers: Vec<(String, String)>,
        json: Option<Vec<u8>>,
        deadline: Instant,
    ) -> Result<Stream, HttpError> {
        let request = Request { headers, json, ..Request::get(url.clone()).deadline(deadline) };
        let (head, body) =
            self.0.exchange(&request, url).map_err(|failure| HttpError::new(url, failure))?.into_parts();
        let headers = head.headers.iter();
        let headers =
            headers.filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.into())));
        Ok(Stream {
            status: head.status.as_u16(),
            headers: headers.collect(),
            body: Box::new(body.into_reader()),
        })
    }
}
