//! The harm that a copy adds to its original.

use std::cmp::Reverse;

use foldhash::HashSet;

use super::addresses::{Address, is_shared, is_well_known, site_of};
use super::lookalike::{look_alike, oddness};
use super::precedence::Descent;
use super::signs::Sign;
use super::subject::{SKILL_MD, Subject};
use crate::checks::FileKind;
use crate::index::{Likeness, name_of};
use crate::model::{AddedLine, Confidence, FindingRow, Severity, TamperedCopy};
use crate::skill::is_skill_md;
use crate::text::Redacted;

const MOST_ADDED_LINES: usize = 8;
const LONGEST_LINE: usize = 200;
/// The `high` findings that a trojan is made of: a download to run, concealment, data sent away.
const LURES: [&str; 14] = [
    "security/runs-download",
    "security/download-prerequisite",
    "security/remote-instructions",
    "security/redirected-dependency",
    "security/bundled-executable",
    "security/conceal-from-user",
    "security/obfuscated-code",
    "security/encrypted-archive",
    "security/bytecode-without-source",
    "unicode/look-alike",
    "security/collector-host",
    "security/diverts-traffic",
    "security/personal-data-sent",
    "security/watches-user",
];

/// A `high` finding that we are less sure of is a critical one in doubt.
fn is_lure(finding: &FindingRow) -> bool {
    LURES.contains(&&*finding.rule) || finding.confidence == Some(Confidence::Medium)
}

/// A skill, held against one that it copies.
#[derive(Clone, Copy)]
pub struct Claim<'a> {
    pub copy: Subject<'a>,
    pub original: Subject<'a>,
    pub descent: Descent,
    /// The original comes first.
    pub likeness: Likeness,
    /// If it is not, the same finding may be in other words.
    pub is_verbatim: bool,
    /// Whether the original's name is the better established of the two.
    pub has_lesser_name: bool,
}

impl<'a> Claim<'a> {
    pub fn holds(self) -> bool {
        self.findings().next().is_some() || self.hosts().next().is_some() || self.imitates()
    }

    pub fn adds_critical(self) -> bool {
        self.findings().any(|finding| finding.severity == Severity::Critical)
    }

    /// Whether the original has this name, and not as part of a longer one.
    fn original_says(self, name: &str) -> bool {
        let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '-';
        let says = |text: &str| {
            let text = text.to_ascii_lowercase();
            let is_whole = |at: usize| {
                !text[..at].ends_with(is_in_name) && !text[at + name.len()..].starts_with(is_in_name)
            };
            text.match_indices(name).any(|(at, _)| is_whole(at))
        };
        self.original.signs.iter().any(|sign| says(sign.finding.quote())) || says(&self.original.skill_md())
    }

    /// Whether the original has anything to do with the host's owner.
    fn original_knows(self, host: &str) -> bool {
        self.original.row.hosts.iter().any(|known| site_of(known) == site_of(host))
            || self.original_says(site_of(host))
    }

    /// Whether the finding leads to somebody whom the original does not know. `None` if that cannot be told.
    fn leads_elsewhere(self, finding: &FindingRow) -> Option<bool> {
        match Address::of(finding) {
            Address::Unknown => self.names_new_account(finding),
            Address::WellKnown => Some(false),
            Address::Host(host) => Some(!self.original_knows(host)),
            Address::Path(host, path) => Some(!self.original_knows_account(host, path)),
        }
    }

    /// One account has pages and files on two hosts, such as github.com and githubusercontent.com.
    fn original_knows_account(self, host: &str, path: &str) -> bool {
        let ending = host.rsplit('.').next().unwrap_or_default();
        let account =
            path.split(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c)).next().unwrap_or_default();
        !account.is_empty() && self.original_says(&format!("{ending}/{}", account.to_ascii_lowercase()))
    }

    /// For a finding in SKILL.md whose excerpt lacks the address: whether any on its shared host is a stranger's.
    fn names_new_account(self, finding: &FindingRow) -> Option<bool> {
        let host = finding.host.as_ref().filter(|_| finding.file.as_deref() == Some(SKILL_MD))?;
        let (text, start) = (self.copy.skill_md(), format!("{host}/"));
        text.split(&start).skip(1).map(|path| !self.original_knows_account(host, path)).max()
    }

    fn counts(self, finding: &FindingRow) -> bool {
        let is_new_kind = || {
            let is_alike =
                |old: &Sign| old.finding.rule == finding.rule && old.finding.severity >= finding.severity;
            !self.original.signs.iter().any(is_alike) || self.leads_elsewhere(finding) == Some(true)
        };
        let may_count = match self.descent {
            _ if finding.severity == Severity::Critical => return self.is_verbatim || is_new_kind(),
            Descent::Later => true,
            Descent::Unknown => is_lure(finding) && self.leads_elsewhere(finding) != Some(false),
            Descent::Rightful => false,
        };
        may_count && is_new_kind() && !self.original.has_lost_file_of(finding)
    }

    fn findings(self) -> impl Iterator<Item = &'a FindingRow> {
        self.copy
            .new_signs(self.original)
            .map(|sign| &sign.finding)
            .filter(move |finding| self.counts(finding))
    }

    fn hosts(self) -> impl Iterator<Item = &'a String> {
        let counts = move |host: &&'a String| {
            let mut places = self.copy.findings_about(host).peekable();
            // A manual names many hosts, and is what a mirror drops first.
            let is_in_dropped_page = |finding: &FindingRow| {
                let page = finding
                    .file
                    .as_deref()
                    .filter(|file| FileKind::of(file).is_markdown() && !is_skill_md(file));
                self.descent == Descent::Unknown && page.is_some_and(|page| !self.original.has_path(page))
            };
            let is_added = |finding: &FindingRow| {
                !is_in_dropped_page(finding)
                    && !self.original.has_lost_file_of(finding)
                    && self.leads_elsewhere(finding) != Some(false)
            };
            self.descent != Descent::Rightful
                && !is_well_known(host)
                && (is_shared(host) || !self.original_knows(host))
                && (places.peek().is_none() || places.any(is_added))
        };
        self.copy.new_hosts(self.original).filter(counts)
    }

    fn imitates(self) -> bool {
        let (name, real) = (name_of(self.copy.row), name_of(self.original.row));
        self.has_lesser_name
            && self.descent != Descent::Rightful
            && look_alike(name, real)
            && oddness(name) >= oddness(real)
    }

    pub fn describe(self) -> TamperedCopy {
        let mut findings: Vec<&FindingRow> = self.findings().collect();
        findings.sort_by_key(|finding| Reverse(finding.severity));
        let added_severity = findings.first().map(|finding| finding.severity);
        let mut reasons: Vec<String> = findings
            .iter()
            .map(|finding| format!("adds a {} finding, {}", finding.severity, finding.rule))
            .collect();
        for host in self.hosts() {
            reasons.push(format!("sends data to a new host, {host}"));
            findings.extend(self.copy.findings_about(host));
        }
        if self.imitates() {
            let (name, real) = (name_of(self.copy.row).escape_default(), name_of(self.original.row));
            reasons.push(format!("has a look-alike name, {name} for {real}"));
        }
        let mut said = HashSet::default();
        reasons.retain(|reason| said.insert(reason.clone()));

        let mut added_lines = self.added_lines(&findings);
        let more_added_lines = added_lines.len().saturating_sub(MOST_ADDED_LINES);
        added_lines.truncate(MOST_ADDED_LINES);
        TamperedCopy {
            skill_id: self.copy.row.skill_id.clone(),
            verdict: self.copy.row.verdict,
            original: self.original.row.skill_id.clone(),
            body_similarity: self.likeness.similarity(),
            containment: self.likeness.first_in_second(),
            added_severity,
            reasons,
            added_lines,
            more_added_lines,
        }
    }

    /// The lines of `findings`, then the other lines of SKILL.md that the original lacks.
    fn added_lines(self, findings: &[&FindingRow]) -> Vec<AddedLine> {
        let cited = findings.iter().map(|finding| AddedLine {
            file: finding.file.clone().unwrap_or_else(|| SKILL_MD.into()),
            line: finding.line,
            text: finding.excerpt.clone().unwrap_or_else(|| Redacted::new(&finding.message)),
        });
        let (old, new) = (self.original.skill_md(), self.copy.skill_md());
        let old: HashSet<&str> = old.lines().map(str::trim).chain([""]).collect();
        let others = (1..).zip(new.lines().map(str::trim)).filter(|(_, text)| !old.contains(text));
        let others = others.enumerate().map(|(count, (line, text))| {
            // The rest are only counted.
            let shown = if count < 2 * MOST_ADDED_LINES { text } else { "" };
            AddedLine {
                file: SKILL_MD.into(),
                line: Some(line),
                text: Redacted::shortened(shown, LONGEST_LINE),
            }
        });
        let mut places = HashSet::default();
        cited.chain(others).filter(|added| places.insert((added.file.to_lowercase(), added.line))).collect()
    }
}
