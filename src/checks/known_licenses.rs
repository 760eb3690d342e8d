//! Licences by their names and their texts.

use std::sync::LazyLock;

use serde::Deserialize;
use spdx::{Expression, ParseMode};

use super::license_text::LicenseText;
use crate::model::{Error, Result};
use crate::rules::Policy;

/// A licence names itself near the top.
pub(super) const READ_BYTES: usize = 2500;

/// The common licences, by phrases of their own text.
#[derive(Deserialize)]
pub(super) struct Known {
    license: Vec<Signature>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Signature {
    id: String,
    phrases: Vec<String>,
    /// How authors write its name, in lower case with single spaces.
    #[serde(default)]
    names: Vec<String>,
}

impl Known {
    pub fn load() -> Result<Self> {
        toml::from_str(include_str!("../../data/rules/license-texts.toml")).map_err(Error::unfinished)
    }

    /// By the whole text, or else by the phrases of a notice. One with added restrictions gets a name of its own.
    pub fn by_text(&self, text: &str) -> Option<String> {
        let words = plain_words(&text[..text.floor_char_boundary(READ_BYTES)]);
        let signature = self
            .license
            .iter()
            .find(|known| known.phrases.iter().all(|phrase| words.contains(phrase.as_str())));
        let text = LicenseText::new(text);
        let id = text.identify(signature.map(|signature| signature.id.as_str()))?;
        Some(if text.restricts(id) { restricted(id) } else { id.into() })
    }

    /// An SPDX expression, from one as typed or from a licence's everyday name.
    pub fn by_name(&self, name: &str) -> Option<String> {
        if let Some(id) = spdx::license_id(name) {
            return Some(id.name.into());
        }
        let words = plain_words(name).replace(" license", "").replace(" licence", "");
        let known = self
            .license
            .iter()
            .find(|known| known.names.contains(&words) || known.id.eq_ignore_ascii_case(name));
        known.map(|known| known.id.clone()).or_else(|| {
            let canonical = Expression::canonicalize(name).ok()?.unwrap_or_else(|| name.into());
            parse(&canonical).map(|_| canonical)
        })
    }
}

pub(super) fn restricted(id: &str) -> String {
    format!("LicenseRef-{id}-restricted")
}

/// The SPDX id of a licence file that belongs to no skill.
pub fn license_of_text(bytes: &[u8]) -> Option<String> {
    static KNOWN: LazyLock<Result<Known>> = LazyLock::new(Known::load);
    KNOWN.as_ref().ok()?.by_text(&crate::text::decode(bytes))
}

fn plain_words(text: &str) -> String {
    let words: Vec<&str> =
        text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    words.join(" ").to_ascii_lowercase()
}

pub(super) fn parse(expression: &str) -> Option<Expression> {
    Expression::parse_mode(expression, ParseMode { allow_deprecated: true, ..ParseMode::STRICT }).ok()
}

pub(super) fn check_policy(policy: &Policy) -> Result<()> {
    let is_id = |name: &&String| spdx::license_id(name).is_some() || name.starts_with("LicenseRef-");
    match policy.allowed_licenses.iter().chain(&policy.denied_licenses).find(|name| !is_id(name)) {
        Some(name) => Err(Error::usage(format!(
            "catalog.toml, [policy]: `{name}` is not an SPDX licence id, such as Apache-2.0"
        ))),
        None => Ok(()),
    }
}
