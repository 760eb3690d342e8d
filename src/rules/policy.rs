//! The operator's policy: the `[policy]` section of `catalog.toml`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::model::{CheckId, FailOn, Severity};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    /// Neither of these two changes what a file's check finds, so the result cache ignores them.
    #[serde(skip_serializing)]
    pub fail_on: Option<FailOn>,
    #[serde(skip_serializing)]
    pub baseline: Option<PathBuf>,
    /// All of them when absent.
    pub checks: Option<Vec<CheckId>>,
    /// By rule id.
    pub severity: BTreeMap<String, Override>,
    pub rules: Vec<OperatorRule>,
    /// When not empty, the only programs that a skill's shell code may call.
    pub allowed_commands: Vec<String>,
    pub blocked_patterns: Vec<String>,
    pub blocked_paths: Vec<String>,
    /// When not empty, the only licences that a skill may have.
    pub allowed_licenses: Vec<String>,
    pub denied_licenses: Vec<String>,
}

impl Policy {
    pub fn runs(&self, check: CheckId) -> bool {
        self.checks.as_ref().is_none_or(|checks| checks.contains(&check))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub enum Override {
    /// Findings are kept, marked `suppressed`.
    Off,
    To(Severity),
}

impl TryFrom<String> for Override {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.eq_ignore_ascii_case("off") {
            return Ok(Self::Off);
        }
        text.parse().map(Self::To).map_err(|cause| format!("{cause}, off"))
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OperatorRule {
    pub id: String,
    pub severity: Severity,
    /// In the syntax of the `regex` crate.
    pub pattern: String,
    pub title: Option<String>,
    pub reason: Option<String>,
    pub fix: Option<String>,
    /// Text that the pattern must match, checked when the policy loads.
    #[serde(default)]
    pub flags: Vec<String>,
    /// Text that it must not.
    #[serde(default)]
    pub passes: Vec<String>,
}

impl OperatorRule {
    pub(super) fn compile(&self) -> Result<regex::Regex, String> {
        let regex = operator_regex(&self.pattern)?;
        if let Some(missed) = self.flags.iter().find(|text| !regex.is_match(text)) {
            return Err(format!("the pattern does not match its example `{missed}`"));
        }
        match self.passes.iter().find(|text| regex.is_match(text)) {
            Some(matched) => Err(format!("the pattern matches `{matched}`, which it should pass")),
            None => Ok(regex),
        }
    }
}

/// An operator's pattern runs over whole files and never through the prefilter, which can miss
/// matches of patterns that were not written for it.
pub(super) fn operator_regex(pattern: &str) -> Result<regex::Regex, String> {
    let regex =
        regex::RegexBuilder::new(pattern).multi_line(true).build().map_err(|error| error.to_string())?;
    if regex.is_match("") { Err(format!("`{pattern}` matches empty text")) } else { Ok(regex) }
}

/// A regex for a blocked path, where `*` is any run of path characters and `~` any home folder.
pub(super) fn blocked_path_pattern(path: &str) -> String {
    let (home, rest) = match path.strip_prefix("~/") {
        Some(rest) => (r#"(?:~|\$HOME|\$\{HOME\}|/home/[\w.-]+|/Users/[\w.-]+|/root)"?/"#, rest),
        None => ("", path.trim_start_matches("**/")),
    };
    let rest = rest.trim_end_matches("/**");
    let body: Vec<String> = rest.split('*').map(regex::escape).collect();
    let edge = |c: Option<char>| if c.is_some_and(char::is_alphanumeric) { r"(?-u:\b)" } else { r"(?-u:\B)" };
    let start = if home.is_empty() && !rest.starts_with('*') { edge(rest.chars().next()) } else { "" };
    let end = if rest.ends_with(char::is_alphanumeric) { r"(?-u:\b)" } else { "" };
    format!("{home}{start}{}{end}", body.join(r"[\w./-]*"))
}
