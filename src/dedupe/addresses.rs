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
    placeholders: Vec<String>,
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

pub fn is_well_known(host: &str) -> bool {
    is_among(&HOSTS.well_known, host) && !is_shared(host) && !is_among(&HOSTS.rented, host)
}

/// Whether two skills that name it need not mean one machine.
pub fn is_placeholder(host: &str) -> bool {
    matches!(host.parse(), Ok(IpAddr::V4(address)) if address.is_private() || address.is_link_local())
        || HOSTS.placeholders.iter().any(|name| name == host)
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

/// Where a finding points.
pub enum Address<'a> {
    /// It names no host, or too little of a path on a shared one.
    Unknown,
    WellKnown,
    Host(&'a str),
    /// A shared host, and the path on it, which starts with an account or the like.
    Path(&'a str, &'a str),
}

impl<'a> Address<'a> {
    pub fn of(finding: &'a FindingRow) -> Self {
        match finding.host.as_deref() {
            None => Self::Unknown,
            Some(host) if is_well_known(host) => Self::WellKnown,
            Some(host) if is_shared(host) => Self::on_shared(host, finding.quote()).unwrap_or(Self::Unknown),
            Some(host) => Self::Host(host),
        }
    }

    fn on_shared(host: &'a str, quote: &'a str) -> Option<Self> {
        let (_, rest) = quote.split_once(&format!("{host}/"))?;
        let length =
            rest.find(|c: char| !c.is_ascii_alphanumeric() && !"/-_.~@%+".contains(c)).unwrap_or(rest.len());
        let path = rest[..length].trim_end_matches(['.', '/']);
        let account = path.split('/').next()?;
        let is_on_github = host == "github.com" || host == "raw.githubusercontent.com";
        if host == "api.github.com"
            || (is_on_github
                && HOSTS.well_known_accounts.iter().any(|known| known.eq_ignore_ascii_case(account)))
        {
            return Some(Self::WellKnown);
        }
        // What is masked, cut or left to a variable may be anybody's.
        let is_whole = !path.is_empty() && !rest[length..].starts_with(['[', '…', '$', '{', '<', '*', ':']);
        is_whole.then_some(Self::Path(host, path))
    }
}
