//! A package as each ecosystem's tools are asked for it.

use crate::advisory::is_version;
use crate::model::Ecosystem;

const LONGEST_NAME: usize = 214;
const LONGEST_VERSION: usize = 64;
/// Of what is installed from a file, and not from an index.
const FILE_ENDINGS: [&str; 10] =
    [".whl", ".zip", ".gz", ".tgz", ".txt", ".py", ".sh", ".json", ".toml", ".md"];

pub(super) struct Wanted {
    pub ecosystem: Ecosystem,
    pub name: String,
    pub version: Option<String>,
}

/// Each with the offset where it is written.
pub(super) type Found = Vec<(usize, Wanted)>;

impl Wanted {
    pub fn new(ecosystem: Ecosystem, name: &str, version: Option<&str>) -> Option<Self> {
        let is_plain = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let is_name = match name.strip_prefix('@').and_then(|scoped| scoped.split_once('/')) {
            Some((scope, name)) => ecosystem == Ecosystem::Npm && is_plain(scope) && is_plain(name),
            None => is_plain(name),
        };
        let version =
            version.filter(|version| version.len() <= LONGEST_VERSION && is_version(ecosystem, version));
        (is_name && name.len() <= LONGEST_NAME && !FILE_ENDINGS.iter().any(|end| name.ends_with(end)))
            .then(|| Self { ecosystem, name: ecosystem.normalise(name), version: version.map(str::to_owned) })
    }

    /// PEP 508, and uv's `name@1.0`. What comes from a URL is not PyPI's.
    pub fn python(text: &str) -> Option<Self> {
        let text = text.split([';', '#']).next()?.trim();
        let (name, rest) = text.split_at(
            text.find(|c: char| c.is_whitespace() || "[(<>=!~@,".contains(c)).unwrap_or(text.len()),
        );
        let rest = rest.split_once(']').map_or(rest, |(_, after)| after).trim_matches([' ', '\t', '(', ')']);
        if rest.starts_with('@') && rest.contains([':', '/']) {
            return None;
        }
        let mut pins =
            rest.split(',').filter_map(|part| part.trim().strip_prefix("==").or(part.strip_prefix('@')));
        let pin = pins.next().and_then(|pin| pin.trim_start_matches('=').split_whitespace().next());
        Self::new(Ecosystem::PyPi, name, pin)
    }

    /// `name`, `name@range` or `alias@npm:name@range`.
    pub fn node(text: &str) -> Option<Self> {
        match text.get(1..)?.find('@') {
            Some(at) => Self::node_at(&text[..at + 1], &text[at + 2..]),
            None => Self::new(Ecosystem::Npm, text, None),
        }
    }

    /// What comes from git, a URL or a folder is not npm's.
    pub fn node_at(name: &str, range: &str) -> Option<Self> {
        match range.strip_prefix("npm:") {
            Some(real) if real.contains("npm:") => None,
            Some(real) if !real.starts_with(|c: char| c.is_ascii_digit() || "^~<>*".contains(c)) => {
                Self::node(real)
            }
            None if range.contains([':', '/']) => None,
            real => Self::new(
                Ecosystem::Npm,
                name,
                Some(real.unwrap_or(range).trim().trim_start_matches(['=', 'v'])),
            ),
        }
    }
}
