//! Hosts, parsed as a client parses them.

use std::fmt;
use std::net::IpAddr;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Host {
    /// This machine.
    Local,
    Name(String),
    Address(IpAddr),
}

impl Host {
    /// Of the first URL in `text`. `None` if there is none, or its host is left to a variable.
    pub fn of_url(text: &str) -> Option<Self> {
        Self::of_authority(&text[text.find("://")? + 3..])
    }

    /// Of what follows `://`: a login, a host, a port and a path, all but the host optional.
    pub fn of_authority(text: &str) -> Option<Self> {
        let ends = |c: char| c.is_whitespace() || "/\"'`?#\\<>|,;".contains(c);
        let authority = text[..text.find(ends).unwrap_or(text.len())].rsplit('@').next()?;
        if let Some((address, _)) = authority.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            return address.parse().ok().map(Self::of_address);
        }
        let is_in_name = |c: char| c.is_alphanumeric() || matches!(c, '.' | '-' | '_');
        let is_variable = |c: char| c.is_control() || matches!(c, '$' | '{' | '%');
        // What follows a variable, as in `$(whoami).host.invalid`, is still a host.
        let variable_end = authority
            .rmatch_indices('.')
            .map(|(at, _)| at)
            .find(|at| authority[..*at].ends_with(|c: char| c.is_control() || matches!(c, ')' | '}')));
        let named = &authority[variable_end.map_or(0, |at| at + 1)..];
        let end = named.find(|c| !is_in_name(c)).unwrap_or(named.len());
        let name = named[..end].trim_end_matches('.');
        if name.len() > 253 || (name.len() < end && named[end..].starts_with(is_variable)) {
            return None;
        }
        match url::Host::parse(name).ok()? {
            // A short number is a port or an index; a long one is an address in disguise.
            url::Host::Ipv4(address) => (name.len() >= 7).then(|| Self::of_address(address.into())),
            url::Host::Ipv6(address) => Some(Self::of_address(address.into())),
            url::Host::Domain(name) if name == "localhost" || name.ends_with(".localhost") => {
                Some(Self::Local)
            }
            url::Host::Domain(name) => {
                let (rest, top) = name.rsplit_once('.')?;
                let is_name = !rest.is_empty() && top.len() >= 2 && top.starts_with(char::is_alphabetic);
                is_name.then_some(Self::Name(name))
            }
        }
    }

    fn of_address(address: IpAddr) -> Self {
        if address.is_loopback() || address.is_unspecified() { Self::Local } else { Self::Address(address) }
    }

    /// Whether it is `domain`, or a name under it.
    pub fn is_under(&self, domain: &str) -> bool {
        let Self::Name(name) = self else { return false };
        name.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    }

    /// Its name or address, unless it is this machine.
    pub fn remote(&self) -> Option<String> {
        (*self != Self::Local).then(|| self.to_string())
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Local => f.write_str("localhost"),
            Self::Name(name) => f.write_str(name),
            Self::Address(address) => address.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_what_a_client_would_reach() {
        let cases = [
            ("https://localhost.example.invalid/x", Some("localhost.example.invalid")),
            ("http://localhost:80@Far.invalid./x", Some("far.invalid")),
            ("http://127.0.0.1:9/a.b", Some("localhost")),
            ("http://[::1]/", Some("localhost")),
            ("http://0xC0000209/", Some("192.0.2.9")),
            ("http://$(whoami).far.invalid/", Some("far.invalid")),
            ("https://api.${DOMAIN}/x", None),
            ("http://backend:8000/a.json", None),
        ];
        for (url, host) in cases {
            assert_eq!(Host::of_url(url).map(|host| host.to_string()).as_deref(), host, "{url}");
        }
    }
}
