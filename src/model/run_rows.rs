//! The tables of one run. The writer adds `run_id` to each.

use jiff::Timestamp;

use super::{CheckId, CheckStatus, Confidence, DependencyRow, FileStatus, Severity, Signature, Verdict, row};
use crate::text::Redacted;

row! {
    pub struct RunRow in "run" {
        started_at: Timestamp,
        seconds: f64,
        tool_version: String,
        rules_digest: String,
        /// Names only: a path may be personal.
        sources: Vec<String>,
        /// JSON.
        settings: String,
        /// How many OSV records it had, and when the newest was changed. Null if it had none.
        advisories: Option<i64>,
        advisories_at: Option<Timestamp>,
    }
}

row! {
    pub struct RuleRow in "rules" {
        rule: String,
        check_id: CheckId,
        severity: Severity,
        title: String,
        fix: String,
        /// Changes when the rule does.
        digest: String,
        reason: String,
        /// Its place in the OWASP Agentic Skills Top 10, such as `AST01`.
        owasp: Option<String>,
    }
}

row! {
    #[derive(Default)]
    pub struct SkillRow in "skills" {
        skill_id: String,
        source: String,
        path: String,
        parent_id: Option<String>,
        name: Option<String>,
        description: Option<String>,
        version: Option<String>,
        author: Option<String>,
        license: Option<String>,
        tags: Vec<String>,
        /// JSON.
        front_matter: Option<String>,
        digest: String,
        file_count: i64,
        bytes: i64,
        tokens: Option<i64>,
        valid: Option<bool>,
        quality: Option<f64>,
        verdict: Option<Verdict>,
        complete: bool,
        max_severity: Option<Severity>,
        capabilities: Vec<String>,
        /// Hosts that the skill's code and commands reach. A link in prose is not one.
        hosts: Vec<String>,
        /// The hosts among `hosts` that it sends data to.
        sends_to: Vec<String>,
        /// The worst finding among the checks that set the verdict, nested skills included.
        max_harm: Option<Severity>,
        /// The SKILL.md's own digest, and its key in `content/`.
        skill_md_digest: Option<String>,
        /// Findings that make the skill invalid, less those that the operator has accepted.
        spec_errors: i64,
        origin: Option<String>,
        revision: Option<String>,
        installs: Option<i64>,
        /// Its source failed, so this is an earlier night's copy.
        stale: bool,
        /// Who publishes it.
        owner: Option<String>,
        /// The earliest evidence of it.
        first_seen: Option<Timestamp>,
        updated_at: Option<Timestamp>,
        /// When this store first saw it.
        first_scanned: Option<Timestamp>,
        /// The plugin that holds it.
        package_id: Option<String>,
        /// Null if it is unsigned.
        signature: Option<Signature>,
        /// Whom the bundle names, with the key's fingerprint. Only `verified` vouches for the name.
        signer: Option<String>,
    }
}

impl SkillRow {
    /// Whether the operator excluded its SKILL.md, so that nobody expects a verdict.
    pub fn is_excluded(&self) -> bool {
        self.complete && self.skill_md_digest.is_none()
    }
}

row! {
    pub struct FileRow in "files" {
        skill_id: String,
        file: String,
        bytes: Option<i64>,
        digest: Option<String>,
        status: FileStatus,
        reason: Option<String>,
    }
}

row! {
    pub struct FindingRow in "findings" {
        skill_id: String,
        check_id: CheckId,
        rule: String,
        severity: Severity,
        severity_rank: i64,
        file: Option<String>,
        line: Option<i64>,
        col: Option<i64>,
        message: String,
        excerpt: Option<Redacted>,
        fingerprint: String,
        suppressed: bool,
        /// Where the hit stands: `front_matter`, `prose`, `code`, `comment`, `script` or `data`.
        context: Option<String>,
        /// The host that the finding is about, if any.
        host: Option<String>,
        /// Where in `excerpt` the hit starts, in characters from 1.
        excerpt_col: Option<i64>,
        /// Null in a run of 0.1.0.
        confidence: Option<Confidence>,
    }
}

row! {
    pub struct CheckRow in "checks" {
        skill_id: String,
        check_id: CheckId,
        status: CheckStatus,
        reason: Option<String>,
    }
}

/// Every row that one skill gives. It serialises as its `skills` row with the others inside.
#[derive(Debug, Clone, PartialEq, serde::Serialize)]
pub struct SkillReport {
    #[serde(flatten)]
    pub skill: SkillRow,
    pub checks: Vec<CheckRow>,
    pub findings: Vec<FindingRow>,
    pub files: Vec<FileRow>,
    pub dependencies: Vec<DependencyRow>,
}

impl SkillReport {
    /// One line on why the verdict is not `safe`.
    pub fn cause_of_verdict(&self) -> String {
        let harmful =
            self.findings.iter().filter(|finding| finding.check_id.judges_harm() && !finding.suppressed);
        let worst = harmful
            .rev()
            .max_by_key(|finding| finding.severity)
            .filter(|worst| Some(worst.severity) == self.skill.max_harm);
        let unread = self
            .checks
            .iter()
            .filter(|check| check.status != CheckStatus::Skipped)
            .find_map(|check| check.reason.clone());
        let cause = match self.skill.verdict {
            Some(Verdict::Incomplete) => unread,
            _ => worst.map(|finding| format!("{} at {}", finding.rule, finding.place())),
        };
        cause.unwrap_or_else(|| "a skill nested in it".into())
    }
}

impl FindingRow {
    /// `file:line`, as far as either is known.
    pub fn place(&self) -> String {
        let file = self.file.as_deref().unwrap_or(".");
        self.line.map_or_else(|| file.to_owned(), |line| format!("{file}:{line}"))
    }

    /// `file:line  rule  excerpt`, with the path from the folder of `skill_id`, which holds it.
    pub fn line_within(&self, skill_id: &str) -> String {
        let nested = self.skill_id.strip_prefix(skill_id).unwrap_or_default().trim_start_matches('/');
        let place = if nested.is_empty() { self.place() } else { format!("{nested}/{}", self.place()) };
        format!("{place}  {}  {}", self.rule, self.quote())
    }

    /// The excerpt, or the message of a finding that has none.
    pub fn quote(&self) -> &str {
        self.excerpt.as_ref().map_or(&self.message, |excerpt| excerpt.as_str())
    }
}

/// The rule whose findings give the place of each host in `sends_to`.
pub const SENDS_DATA_RULE: &str = "security/sends-data";
/// The rule whose findings give the places behind [`CREDENTIALS_CAPABILITY`].
pub const READS_CREDENTIALS_RULE: &str = "security/reads-credentials";
pub const BROKEN_LINK_RULE: &str = "schema/broken-link";
/// Held by a skill that reads a credential store or the whole environment.
pub const CREDENTIALS_CAPABILITY: &str = "credentials";
/// The key in a run's `settings` which says that `files` has submodules and what a skill uses under `.git`.
pub const LISTS_SUBMODULES: &str = "lists_submodules";
/// The key in `settings` for the ids of mirrored folders that may be as 0.1.0 wrote them, without those.
pub const OLDER_COPIES: &str = "older_copies";
