//! What is known of a host: whose it is, and whether anybody can put anything on it.

use std::net::IpAddr;

use serde::Deserialize;

use super::paths::glob;
use crate::facts::{Host, Tags, Vocabulary, tag};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct HostSpecs {
    endings: Vec<String>,
    class: Vec<ClassSpec>,
    vendor: Vec<Vendor>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ClassSpec {
    is: String,
    domains: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Vendor {
    #[serde(default)]
    keys: Vec<String>,
    marks: Vec<String>,
    domains: Vec<String>,
}

pub(super) struct Hosts {
    endings: Vec<String>,
    classes: Vec<(Tags, Vec<String>)>,
    vendors: Vec<Vendor>,
}

impl Hosts {
    pub fn load(specs: HostSpecs, vocabulary: &mut Vocabulary) -> Result<Self, String> {
        let classes = specs.class.into_iter().map(|class| Ok((vocabulary.define(&class.is)?, class.domains)));
        Ok(Self {
            endings: specs.endings,
            classes: classes.collect::<Result<_, String>>()?,
            vendors: specs.vendor,
        })
    }

    /// The variables that hold well-known services' keys.
    pub fn vendor_keys(&self) -> impl Iterator<Item = &str> {
        self.vendors.iter().flat_map(|vendor| &vendor.keys).map(String::as_str)
    }

    /// Of a URL, or of a word with no scheme that cannot be a file's name.
    pub fn parse(&self, text: &str) -> Option<Host> {
        if text.contains("://") {
            return Host::of_url(text);
        }
        let name = text.trim().split(['/', ':']).find(|part| part.contains('.') || *part == "localhost")?;
        let ending = name.rsplit('.').next()?;
        if ending.starts_with(char::is_alphabetic)
            && ending != "localhost"
            && !self.endings.iter().any(|known| known.eq_ignore_ascii_case(ending))
        {
            return None;
        }
        Host::of_authority(text.trim()).filter(|host| match host {
            Host::Name(_) => self.endings.iter().any(|ending| host.is_under(ending)),
            _ => text.contains(['.', ':']) || text.starts_with("localhost"),
        })
    }

    /// False only if [`Self::parse`] would find no host in any word of `text`.
    pub fn may_be_in(&self, text: &str) -> bool {
        let is_host = |dot: usize| {
            let mut labels = text[dot + 1..].split(|c: char| !c.is_ascii_alphanumeric());
            let label = labels.next().unwrap_or_default();
            let is_number = |label: &str| label.parse::<u8>().is_ok();
            self.endings.iter().any(|ending| ending.eq_ignore_ascii_case(label))
                || (is_number(label) && labels.take(2).filter(|label| is_number(label)).count() == 2)
        };
        text.contains("://") || memchr::memchr_iter(b'.', text.as_bytes()).any(is_host)
    }

    pub fn classify(&self, host: Option<&Host>) -> Tags {
        match host {
            None => Tags::NONE,
            Some(Host::Local) => tag::LOCAL,
            Some(Host::Address(IpAddr::V4(address))) if address.is_private() || address.is_link_local() => {
                tag::NAMED_HOST | tag::PRIVATE_ADDRESS
            }
            Some(Host::Address(_)) => tag::NAMED_HOST | tag::BARE_ADDRESS,
            Some(host @ Host::Name(name)) => {
                let is_in = |domain: &String| host.is_under(domain) || glob(domain, name);
                let classes = self.classes.iter().filter(|(_, domains)| domains.iter().any(is_in));
                tag::NAMED_HOST | classes.map(|(tags, _)| *tags).collect()
            }
        }
    }

    /// Whether `host` belongs to the service that `secret`, a variable or a path, is for.
    pub fn owns(&self, secret: &str, host: &Host) -> bool {
        let secret = secret.to_ascii_lowercase();
        let is_listed = self.vendors.iter().any(|vendor| {
            vendor.marks.iter().any(|mark| secret.contains(mark))
                && vendor.domains.iter().any(|domain| host.is_under(domain))
        });
        // `~/.acme/credentials` is for acme.com.
        let name = host.to_string();
        let owner = name.rsplit('.').nth(1).filter(|owner| owner.len() > 3);
        let folders = secret.rsplit(['/', '\\']).skip(1);
        is_listed || folders.map(|folder| folder.trim_start_matches('.')).any(|folder| Some(folder) == owner)
    }
}
