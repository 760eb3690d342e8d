//! An environment in which git knows the operator's way to the network, and nothing of who they are.
//! It is built from what may stay, since a list of what must go is never whole.

use std::ffi::OsString;
use std::process::Command;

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
}

impl Anonymous {
    /// `answers` is the output of the [`ROUTE_QUERIES`] under `--null`.
    pub(super) fn new(route_variables: &[(OsString, OsString)], answers: &str) -> Self {
        let kept = answers.split('\0').filter_map(|setting| setting.split_once('\n'));
        // An empty login would offer the operator's Kerberos ticket.
        let settings: Vec<_> = kept.chain([("http.emptyAuth", "false")]).collect();
        let mut variables = route_variables.to_vec();
        variables.extend(NOBODY.map(|(name, value)| (name.into(), value.into())));
        // Not as arguments, where other users could read a proxy's password.
        variables.push(("GIT_CONFIG_COUNT".into(), settings.len().to_string().into()));
        for (number, (key, value)) in settings.into_iter().enumerate() {
            variables.push((format!("GIT_CONFIG_KEY_{number}").into(), key.into()));
            variables.push((format!("GIT_CONFIG_VALUE_{number}").into(), value.into()));
        }
        Self { variables }
    }

    pub(super) fn apply_to(&self, git: &mut Command) {
        git.env_clear().envs(self.variables.iter().map(|(name, value)| (name, value)));
    }
}
