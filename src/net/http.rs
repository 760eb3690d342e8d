//! The HTTP client: retries, limits, and redirects followed by hand. The only user of `ureq`.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::net::{IpAddr, ToSocketAddrs};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use ureq::config::Config;
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};
use url::Url;

use super::guard::Guard;
use super::retry::{back_off, retry_after};
use super::{Failure, HttpError, Reach, Request, Response};

const MOST_REDIRECTS: usize = 10;
const ERROR_BODY_BYTES: u64 = 16 << 10;
const CONNECT_TIME: Duration = Duration::from_secs(20);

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
    agent: ureq::Agent,
    settings: HttpSettings,
    guard: Arc<Guard>,
    /// One thread's `Retry-After` holds back all of them.
    not_before: Mutex<Instant>,
}

type Incoming = ureq::http::Response<ureq::Body>;
type ReadBody<'a> = dyn FnMut(&mut dyn Read, Option<u64>) -> Result<(), Failure> + 'a;

impl Client {
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but it builds without AWS-LC")]
    pub fn new(settings: HttpSettings) -> Self {
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
            .build();
        let config = Config::builder()
            .tls_config(tls)
            .user_agent(concat!("catalog/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .max_redirects(0)
            .max_idle_connections_per_host(16)
            .max_idle_connections(32)
            .timeout_connect(Some(CONNECT_TIME))
            .timeout_per_read(Some(settings.silence))
            .timeout_global(Some(settings.timeout))
            .build();
        let guard = Arc::new(Guard::new(settings.reach.clone()));
        let agent = ureq::Agent::with_parts(config, DefaultConnector::default(), Guarded(guard.clone()));
        Self { agent, settings, guard, not_before: Mutex::new(Instant::now()) }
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
                *asked_wait = response
                    .header("retry-after")
                    .and_then(|value| retry_after(value, jiff::Timestamp::now()));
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
            let incoming = self.exchange(request, url)?;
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

    fn exchange(&self, request: &Request, url: &Url) -> Result<Incoming, Failure> {
        if !matches!(url.scheme(), "http" | "https") {
            return Err(Failure::Refused("only http and https addresses are followed".into()));
        }
        // A proxy resolves the name itself, out of the resolver's sight.
        if self.agent.config().proxy().is_some() {
            self.check_address(url)?;
        }
        let headers = [
            ("authorization", request.token.as_ref().and_then(|token| token.header_for(url))),
            ("if-none-match", request.validators.etag.clone()),
            ("if-modified-since", request.validators.last_modified.clone()),
            ("content-type", request.json.as_ref().map(|_| "application/json".into())),
        ];
        let mut outgoing = ureq::http::Request::builder().uri(&url[..url::Position::AfterQuery]);
        for (name, value) in headers {
            if let Some(value) = value {
                outgoing = outgoing.header(name, value);
            }
        }
        let unsendable = |cause| Failure::Refused(format!("the request cannot be sent: {cause}"));
        match &request.json {
            Some(json) => {
                self.run(outgoing.method("POST").body(json.as_slice()).map_err(unsendable)?, request)
            }
            None => self.run(outgoing.body(()).map_err(unsendable)?, request),
        }
    }

    fn run(
        &self,
        outgoing: ureq::http::Request<impl ureq::AsSendBody>,
        request: &Request,
    ) -> Result<Incoming, Failure> {
        let Some(deadline) = request.deadline else { return self.agent.run(outgoing).map_err(failure_of) };
        let left = deadline.saturating_duration_since(Instant::now()).min(self.settings.timeout);
        self.agent
            .run(self.agent.configure_request(outgoing).timeout_global(Some(left)).build())
            .map_err(failure_of)
    }

    /// A name that does not resolve here passes: behind a proxy, none may.
    fn check_address(&self, url: &Url) -> Result<(), Failure> {
        if self.guard.is_open() {
            return Ok(());
        }
        let (host, port) = (url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or(0));
        let Ok(found) = format!("{host}:{port}").to_socket_addrs() else { return Ok(()) };
        let addresses: Vec<IpAddr> = found.map(|address| address.ip()).collect();
        self.guard.admit(host, port, &addresses).map_err(Failure::Refused)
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

/// Checks addresses as they are resolved, so that no second look-up can give another answer.
#[derive(Debug)]
struct Guarded(Arc<Guard>);

impl Resolver for Guarded {
    fn resolve(
        &self,
        uri: &Uri,
        config: &Config,
        time: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let found = DefaultResolver::default().resolve(uri, config, time)?;
        if config.proxy().is_none_or(|proxy| proxy.uri().authority() != uri.authority()) {
            let addresses: Vec<IpAddr> = found.iter().map(|address| address.ip()).collect();
            let port = found.first().map_or(0, |address| address.port());
            let admitted = self.0.admit(uri.host().unwrap_or_default(), port, &addresses);
            admitted.map_err(|reason| ureq::Error::Other(reason.into()))?;
        }
        Ok(found)
    }
}

fn failure_of(error: ureq::Error) -> Failure {
    match error {
        ureq::Error::Other(reason) => Failure::Refused(reason.to_string()),
        ureq::Error::Io(cause) if cause.get_ref().is_some_and(|inner| inner.is::<rustls::Error>()) => {
            Failure::Refused(cause.to_string())
        }
        ureq::Error::Io(cause) => Failure::Transport(cause.to_string()),
        ureq::Error::BadUri(_) => Failure::Refused("not an address that can be fetched".into()),
        ureq::Error::Rustls(_) | ureq::Error::Tls(_) | ureq::Error::Http(_) => {
            Failure::Refused(error.to_string())
        }
        other => Failure::Transport(other.to_string()),
    }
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
