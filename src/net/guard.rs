//! Which addresses a remote party may send us to.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::OnceLock;

use url::Url;

#[derive(Debug, Clone, Default)]
pub enum Reach {
    /// The user named the address, or allowed private ones.
    #[default]
    Anywhere,
    /// Public addresses, and the host and port of this URL, which the operator named.
    PublicAnd(Url),
}

#[derive(Debug)]
pub(super) struct Guard {
    reach: Reach,
    /// A named host that was public at first may not turn private later: that is DNS rebinding.
    home_is_private: OnceLock<bool>,
}

impl Guard {
    pub(super) fn new(reach: Reach) -> Self {
        Self { reach, home_is_private: OnceLock::new() }
    }

    pub(super) fn is_open(&self) -> bool {
        matches!(self.reach, Reach::Anywhere)
    }

    /// Judges the very addresses that a connection is about to use.
    pub(super) fn admit(&self, host: &str, port: u16, addresses: &[IpAddr]) -> Result<(), String> {
        let Reach::PublicAnd(home) = &self.reach else { return Ok(()) };
        let is_private = !addresses.iter().copied().all(is_public);
        let is_home = home.host_str().is_some_and(|name| name.eq_ignore_ascii_case(host))
            && home.port_or_known_default() == Some(port);
        let is_excused = is_home && *self.home_is_private.get_or_init(|| is_private);
        if is_private && !is_excused {
            return Err(format!(
                "{host}:{port} is a private address. Set `allow_private = true` on the source to allow it"
            ));
        }
        Ok(())
    }
}

/// Follows IANA's registries of special-purpose addresses.
pub(super) fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    let is_special = matches!(
        address.octets(),
        [0 | 224.., ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [192, 88, 99, _] | [198, 18..=19, ..]
    );
    !(is_special
        || address.is_private()
        || address.is_loopback()
        || address.is_link_local()
        || address.is_documentation())
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    let embedded = |high: u16, low: u16| Ipv4Addr::from(u32::from(high) << 16 | u32::from(low));
    match address.segments() {
        // IPv4-mapped, NAT64 and 6to4 addresses lead to the IPv4 address inside them.
        [0, 0, 0, 0, 0, 0xffff, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => is_public_v4(embedded(high, low)),
        [0x2001, 0..=0x1ff | 0xdb8, ..] | [0x3fff, 0..=0xfff, ..] => false,
        [first, ..] => (0x2000..=0x3fff).contains(&first),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn address(text: &str) -> IpAddr {
        text.parse().unwrap()
    }

    #[test]
    fn special_ranges_are_not_public() {
        let private = "0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 100.127.255.255 127.0.0.1 169.254.0.1 172.16.0.1 \
            172.31.255.255 192.0.0.8 192.0.2.1 192.168.1.1 198.19.0.1 224.0.0.1 255.255.255.255 :: ::1 \
            ::10.0.0.1 ::ffff:127.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:c0a8:101:: 2001::1 2001:db8::1 \
            fc00::1 fd12::1 fe80::1 fec0::1 ff02::1";
        for text in private.split_whitespace() {
            assert!(!is_public(address(text)), "{text}");
        }
        let public = "1.2.3.4 100.63.0.1 100.128.0.1 172.15.0.1 172.32.0.1 198.20.0.1 223.1.1.1 \
            ::ffff:1.2.3.4 64:ff9b::1.2.3.4 2002:102:304:: 2600::1";
        for text in public.split_whitespace() {
            assert!(is_public(address(text)), "{text}");
        }
    }

    #[test]
    fn only_the_named_host_and_port_may_be_private() {
        let guard = Guard::new(Reach::PublicAnd("https://hub.example/".parse().unwrap()));
        let (private, public) = (address("10.0.0.1"), address("1.2.3.4"));
        assert!(guard.admit("hub.example", 443, &[private]).is_ok());
        assert!(guard.admit("hub.example", 22, &[private]).is_err());
        assert!(guard.admit("cdn.example", 443, &[public]).is_ok());
        assert!(guard.admit("cdn.example", 443, &[public, private]).is_err());
    }

    #[test]
    fn a_public_host_cannot_turn_private() {
        let guard = Guard::new(Reach::PublicAnd("http://hub.example/".parse().unwrap()));
        assert!(guard.admit("hub.example", 80, &[address("1.2.3.4")]).is_ok());
        assert!(guard.admit("hub.example", 80, &[address("127.0.0.1")]).is_err());
    }
}
