//! One request and its reply, behind the address guard. The only user of `ureq`.

use std::net::{IpAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::{Duration, Instant};

use ureq::config::Config;
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};
use url::Url;

use super::guard::Guard;
use super::{Failure, HttpSettings, Request};

const CONNECT_TIME: Duration = Duration::from_secs(20);

pub(super) type Incoming = ureq::http::Response<ureq::Body>;

pub(super) struct Transport {
    agent: ureq::Agent,
    guard: Arc<Guard>,
    timeout: Duration,
}

impl Transport {
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but it builds without AWS-LC")]
    pub(super) fn new(settings: &HttpSettings) -> Self {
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
        Self { agent, guard, timeout: settings.timeout }
    }

    pub(super) fn exchange(&self, request: &Request, url: &Url) -> Result<Incoming, Failure> {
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
        for (name, value) in &request.headers {
            outgoing = outgoing.header(name, value);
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
        let left = deadline.saturating_duration_since(Instant::now()).min(self.timeout);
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
