//! The HTTP client: retries, limits, and redirects followed by hand.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use url::Url;

use super::retry::{back_off, wait_asked_by};
use super::transport::{Incoming, Transport};
use super::{Failure, HttpError, Reach, Request, Response};

const MOST_REDIRECTS: usize = 10;
const ERROR_BODY_BYTES: u64 = 16 << 10;

#[derive(Debug, Clone)]
pub struct HttpSettings {
    /// Further tries after a failure that may pass.
    pub retries: u32,
    /// The wait before the first of them. It doubles.
    pub first_wait: Duration,
    /// A `Retry-After` beyond this fails the request instead.
    pub longest_wait: Duration,
    /// The longest that a server may say nothing.
    pub silence: Duration,
    /// The longest that one try may take.
    pub timeout: Duration,
    pub reach: Reach,
}

impl Default for HttpSettings {
    fn default() -> Self {
        Self {
            retries: 4,
            first_wait: Duration::from_millis(500),
            longest_wait: Duration::from_secs(300),
            silence: Duration::from_secs(60),
            timeout: Duration::from_secs(1800),
            reach: Reach::Anywhere,
        }
    }
}

/// Shared by threads. It takes proxies and root certificates from the system.
pub struct Client {
    transport: Transport,
    settings: HttpSettings,
    /// One thread's `Retry-After` holds back all of them.
    not_before: Mutex<Instant>,
}

type ReadBody<'a> = dyn FnMut(&mut dyn Read, Option<u64>) -> Result<(), Failure> + 'a;

impl Client {
    pub fn new(settings: HttpSettings) -> Self {
        Self { transport: Transport::new(&settings), settings, not_before: Mutex::new(Instant::now()) }
    }

    /// Reads the reply into memory.
    pub fn send(&self, request: &Request) -> Result<Response, HttpError> {
        let mut body = Vec::new();
        let response = self.with_retries(request, &mut |reader, _| {
            body.clear();
            copy_limited(reader, &mut body, request.limit, |_| {})
        })?;
        Ok(Response { body, ..response })
    }

    /// Streams the reply over `file`. `progress` gets the bytes so far and, if known, the total;
    /// after a cut reply both start again.
    pub fn download(
        &self,
        request: &Request,
        file: &mut File,
        mut progress: impl FnMut(u64, Option<u64>),
    ) -> Result<Response, HttpError> {
        self.with_retries(request, &mut |reader, total| {
            file.set_len(0).and_then(|()| file.rewind()).map_err(|cause| Failure::Disk(cause.to_string()))?;
            copy_limited(reader, file, request.limit, |done| progress(done, total))
        })
    }

    fn with_retries(&self, request: &Request, read_body: &mut ReadBody) -> Result<Response, HttpError> {
        let mut failures = 0;
        loop {
            let mut url = request.url.clone();
            let turn = *self.not_before.lock().unwrap_or_else(PoisonError::into_inner);
            if !sleep_until(turn, request.deadline) {
                return Err(HttpError::new(&url, Failure::Transport("the time ran out".into())));
            }
            let mut asked_wait = None;
            let failure = match self.try_once(request, &mut url, &mut asked_wait, read_body) {
                Ok(response) => return Ok(response),
                Err(failure) => failure,
            };
            let (asked_wait, longest) = (asked_wait.unwrap_or_default(), self.settings.longest_wait);
            if !failure.is_passing() || asked_wait > longest {
                return Err(HttpError::new(&url, failure));
            }
            let now = Instant::now();
            self.hold_back_until(now + asked_wait);
            let wait = back_off(self.settings.first_wait, failures).clamp(asked_wait, longest);
            if failures >= self.settings.retries || !sleep_until(now + wait, request.deadline) {
                return Err(HttpError::new(&url, failure));
            }
            failures += 1;
        }
    }

    fn hold_back_until(&self, time: Instant) {
        let mut not_before = self.not_before.lock().unwrap_or_else(PoisonError::into_inner);
        *not_before = time.max(*not_before);
    }

    fn try_once(
        &self,
        request: &Request,
        url: &mut Url,
        asked_wait: &mut Option<Duration>,
        read_body: &mut ReadBody,
    ) -> Result<Response, Failure> {
        let (head, mut body) = self.follow_redirects(request, url)?.into_parts();
        let headers = head.headers.iter();
        let headers =
            headers.filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.into())));
        let (status, headers) = (head.status.as_u16(), headers.collect());
        let response = Response { url: url.clone(), body: Vec::new(), status, headers };
        match status {
            304 if !request.validators.is_empty() => {}
            200..=299 => match body.content_length() {
                Some(length) if length > request.limit => return Err(too_large(request.limit)),
                length => read_body(&mut body.as_reader(), length)?,
            },
            code => {
                *asked_wait = wait_asked_by(&response, jiff::Timestamp::now());
                // GitHub says "too many requests" with a 403 too.
                let code = if code == 403 && asked_wait.is_some() { 429 } else { code };
                let mut start = Vec::new();
                // The status is the news; whatever arrives of the body only explains it.
                let _ = body.as_reader().take(ERROR_BODY_BYTES).read_to_end(&mut start);
                let text = String::from_utf8_lossy(&start).into_owned();
                let body = request.token.iter().fold(text, |text, token| token.hide_in(text));
                return Err(Failure::Status { code, body });
            }
        }
        Ok(response)
    }

    fn follow_redirects(&self, request: &Request, url: &mut Url) -> Result<Incoming, Failure> {
        for _ in 0..=MOST_REDIRECTS {
            let incoming = self.transport.exchange(request, url)?;
            let is_redirect = match incoming.status().as_u16() {
                307 | 308 => true,
                301..=303 => request.json.is_none(),
                _ => false,
            };
            let location = incoming.headers().get("location").and_then(|value| value.to_str().ok());
            let Some(location) = location.filter(|_| is_redirect) else { return Ok(incoming) };
            let next = url.join(location).map_err(|_| Failure::Refused("a redirect to no address".into()))?;
            if url.scheme() == "https" && next.scheme() != "https" {
                return Err(Failure::Refused("a redirect away from https".into()));
            }
            *url = next;
        }
        Err(Failure::Refused(format!("more than {MOST_REDIRECTS} redirects")))
    }
}

/// Returns false, at once, if `time` is not before the deadline.
fn sleep_until(time: Instant, deadline: Option<Instant>) -> bool {
    let now = Instant::now();
    let is_in_time = deadline.is_none_or(|deadline| time.max(now) < deadline);
    if is_in_time {
        std::thread::sleep(time.saturating_duration_since(now));
    }
    is_in_time
}

fn too_large(limit: u64) -> Failure {
    Failure::Refused(format!("the reply is larger than the limit of {limit} bytes"))
}

fn copy_limited(
    from: &mut dyn Read,
    to: &mut impl Write,
    limit: u64,
    mut progress: impl FnMut(u64),
) -> Result<(), Failure> {
    let mut buffer = vec![0; 64 << 10];
    let mut done = 0;
    loop {
        let count = match from.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(count) => count,
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => continue,
            Err(cause) => return Err(Failure::Transport(format!("the reply was cut short: {cause}"))),
        };
        done += count as u64;
        if done > limit {
            return Err(too_large(limit));
        }
        to.write_all(&buffer[..count]).map_err(|cause| Failure::Disk(cause.to_string()))?;
        progress(done);
    }
}
