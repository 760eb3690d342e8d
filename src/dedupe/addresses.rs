//! Whose a host or an address is.

use std::net::IpAddr;
use std::sync::LazyLock;

use crate::model::FindingRow;

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Hosts {
    rented: Vec<String>,
    shared: Vec<String>,
    well_known: Vec<String>,
    well_known_accounts: Vec<String>,
}

static HOSTS: LazyLock<Hosts> = LazyLock::new(|| {
    toml::from_str(include_str!("../../data/hosts.toml")).expect("the built-in file is valid")
});

fn is_among(domains: &[String], host: &str) -> bool {
    let is_under = |domain: &String| {
        host.strip_suffix(&**domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    };
    domains.iter().any(is_under)
}

pub fn is_shared(host: &str) -> bool {
    is_among(&HOSTS.shared, host)
}

/// Whether it is a known vendor's, a placeholder, or no place on the internet.
pub fn is_well_known(host: &str) -> bool {
    let is_private =
        matches!(host.parse(), Ok(IpAddr::V4(address)) if address.is_private() || address.is_link_local());
    is_private || (is_among(&HOSTS.well_known, host) && !is_shared(host))
}

/// The part of a host's name that one owner has: `acme.com` for `api.acme.com`.
pub fn site_of(host: &str) -> &str {
    match host.rsplit('.').nth(1) {
        _ if host.parse::<IpAddr>().is_ok() || is_among(&HOSTS.rented, host) => host,
        // Nobody owns a name that is reserved for examples and tests.
        Some("example") => host.rmatch_indices('.').nth(2).map_or(host, |(dot, _)| &host[dot + 1..]),
        _ => psl::domain_str(host).unwrap_or(host),
    }
}

/// Where a finding points, as closely as it takes to tell one owner from another: the host, or on a
/// shared host the address. `None` if that is well known, or cannot be told.
pub fn address_of(finding: &FindingRow) -> Option<String> {
    let host = finding.host.as_deref().filter(|host| !is_well_known(host))?;
    if !is_shared(host) {
        return Some(host.into());
    }
    let (_, rest) = finding.excerpt.as_ref()?.as_str().split_once(&format!("{host}/"))?;
    let length =
        rest.find(|c: char| !c.is_ascii_alphanumeric() && !"/-_.~@%+".contains(c)).unwrap_or(rest.len());
    let path = rest[..length].trim_end_matches(['.', '/']);
    // What is masked, cut or left to a variable may be anybody's.
    let is_whole = !path.is_empty() && !rest[length..].starts_with(['[', '…', '$', '{', '<', '*', ':']);
    let account = path.split('/').next()?;
    let is_known = HOSTS.well_known_accounts.iter().any(|known| known.eq_ignore_ascii_case(account));
    (is_whole && !is_known && host != "api.github.com").then(|| format!("{host}/{path}"))
}
