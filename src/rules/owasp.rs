//! Each rule's place in the OWASP Agentic Skills Top 10.

use std::sync::LazyLock;

use serde::Deserialize;

pub const NAME: &str = "OWASP Agentic Skills Top 10";
pub const ADDRESS: &str = "https://owasp.org/www-project-agentic-skills-top-10/";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Risk {
    pub id: String,
    pub name: String,
    /// Rules' ids, or the names of whole checks.
    rules: Vec<String>,
}

pub fn risks() -> &'static [Risk] {
    #[derive(Deserialize)]
    struct File {
        risk: Vec<Risk>,
    }
    static FILE: LazyLock<File> =
        LazyLock::new(|| toml::from_str(include_str!("../../data/owasp.toml")).expect("a fixed file"));
    &FILE.risk
}

/// `None` for a rule that is about no risk.
pub fn risk_of(rule: &str) -> Option<&'static Risk> {
    let listing = |name: &str| risks().iter().find(|risk| risk.rules.iter().any(|listed| listed == name));
    listing(rule).or_else(|| listing(rule.split('/').next()?))
}
