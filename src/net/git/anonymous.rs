//! An environment in which git knows the operator's way to the network, and nothing of who they are.
//! It is built from what may stay, since a list of what must go is never whole.

use std::ffi::OsString;
use std::net::IpAddr;
use std::process::Command;

use crate::model::{Error, Result};
use crate::net::Url;
use crate::net::guard::is_public;

/// The variables that say where git is, which proxy to use, and which roots to believe.
pub const ROUTE_VARIABLES: [&str; 23] = [
    "PATH",
    "LD_LIBRARY_PATH",
    "TMPDIR",
    "GIT_EXEC_PATH",
    "http_proxy",
    "https_proxy",
    "HTTPS_PROXY",
    "all_proxy",
    "ALL_PROXY",
    "no_proxy",
    "NO_PROXY",
    "GIT_HTTP_PROXY_AUTHMETHOD",
    "GIT_PROXY_SSL_CAINFO",
    "GIT_PROXY_SSL_CERT",
    "GIT_PROXY_SSL_KEY",
    "GIT_SSL_CAINFO",
    "GIT_SSL_CAPATH",
    "GIT_SSL_NO_VERIFY",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NIX_SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "CURL_SSL_BACKEND",
];

/// The `git config` queries for the same, set for every address or for one. A path may start with `~`.
pub(super) const ROUTE_QUERIES: [[&str; 2]; 3] = [
    ["--no-type", r"^http\.(.+\.)?(proxy|proxyauthmethod|sslbackend)$"],
    ["--type=path", r"^http\.(.+\.)?(sslcainfo|sslcapath|proxysslcainfo|proxysslcert|proxysslkey)$"],
    ["--type=bool", r"^http\.(.+\.)?sslverify$"],
];

/// Without a home, curl would look up the real one to find `.netrc`.
const NOBODY: [(&str, &str); 3] = [
    ("HOME", "/dev/null"),
    ("GIT_CONFIG_NOSYSTEM", "1"),
    // ssh finds the operator's keys whatever the environment says.
    ("GIT_ALLOW_PROTOCOL", "https:http:git:file"),
];

pub struct Anonymous {
    variables: Vec<(OsString, OsString)>,
    settings: Vec<(String, String)>,
}

impl Anonymous {
    /// `answers` is the output of the [`ROUTE_QUERIES`] under `--null`.
    pub(super) fn new(route_variables: &[(OsString, OsString)], answers: &str) -> Self {
        let kept = answers.split('\0').filter_map(|setting| setting.split_once('\n'));
        // An empty login would offer the operator's Kerberos ticket.
        let settings =
            kept.chain([("http.emptyAuth", "false")]).map(|(key, value)| (key.into(), value.into()));
        let mut variables = route_variables.to_vec();
        variables.extend(NOBODY.map(|(name, value)| (name.into(), value.into())));
        Self { variables, settings: settings.collect() }
    }

    /// For an address that a stranger chose: git goes to the public addresses that its host has now, and
    /// follows no redirect.
    pub fn confined_to(&self, url: &Url) -> Result<Self> {
        let (host, port) =
            (url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default());
        let is_proxy = |name: &str| {
            name.ends_with(".proxy") || ["https_proxy", "all_proxy"].contains(&&*name.to_lowercase())
        };
        let has_proxy = self.settings.iter().any(|(key, _)| is_proxy(key))
            || self.variables.iter().any(|(name, _)| is_proxy(&name.to_string_lossy()));
        let addresses: Vec<IpAddr> = match url.socket_addrs(|| None) {
            Ok(found) => found.iter().map(|address| address.ip()).collect(),
            // Behind a proxy, no name may resolve here.
            Err(_) if has_proxy => Vec::new(),
            Err(cause) => return Err(Error::usage(format!("{host}: {cause}"))),
        };
        if !addresses.iter().copied().all(is_public) {
            return Err(Error::usage(format!(
                "{host}:{port} is a private address. Set `allow_private = true` on the source to allow it"
            )));
        }
        let spelled: Vec<String> = addresses
            .iter()
            .map(|ip| if ip.is_ipv6() { format!("[{ip}]") } else { ip.to_string() })
            .collect();
        let mut settings = self.settings.clone();
        settings.push(("http.followRedirects".into(), "false".into()));
        let is_named = url.domain().is_some() && !spelled.is_empty();
        settings.extend(
            is_named.then(|| ("http.curloptResolve".into(), format!("{host}:{port}:{}", spelled.join(",")))),
        );
        Ok(Self { variables: self.variables.clone(), settings })
    }

    pub(super) fn apply_to(&self, git: &mut Command) {
        git.env_clear().envs(self.variables.iter().map(|(name, value)| (name, value)));
        // Not as arguments, where other users could read a proxy's password.
        git.env("GIT_CONFIG_COUNT", self.settings.len().to_string());
        for (number, (key, value)) in self.settings.iter().enumerate() {
            git.env(format!("GIT_CONFIG_KEY_{number}"), key).env(format!("GIT_CONFIG_VALUE_{number}"), value);
        }
    }
}
