//! One skill as a party to a comparison, and what a copy adds to its original.

use std::borrow::Cow;

use foldhash::HashSet;

use super::lookalike::{look_alike, oddness};
use super::signs::{Sign, Signs, is_grave, top_folder};
use crate::index::{Corpus, Likeness, name_of};
use crate::model::{AddedLine, FileRow, FindingRow, Severity, SkillRow, TamperedCopy};
use crate::skill::body_of;
use crate::text::Redacted;
use crate::text::words::words;

const MOST_ADDED_LINES: usize = 8;
const LONGEST_LINE: usize = 200;
const SKILL_MD: &str = "SKILL.md";

#[derive(Clone, Copy)]
pub enum Holder<'a> {
    Store(&'a Corpus, &'a Signs),
    /// SKILL.md, and the files.
    Memory(&'a str, &'a [FileRow]),
}

#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub row: &'a SkillRow,
    pub signs: &'a [Sign],
    pub holder: Holder<'a>,
}

impl<'a> Subject<'a> {
    pub fn skill_md(self) -> Cow<'a, str> {
        match self.holder {
            Holder::Store(corpus, _) => corpus.text(self.row).unwrap_or_default().into(),
            Holder::Memory(text, _) => text.into(),
        }
    }

    fn has_path(self, path: &str) -> bool {
        match self.holder {
            Holder::Store(corpus, signs) => signs.has_path(corpus, self.row, path),
            Holder::Memory(_, files) => {
                files.iter().any(|row| row.file == path || top_folder(&row.file) == Some(path))
            }
        }
    }

    /// Whether the finding is in a file or folder that this skill speaks of and lacks. Mirrors
    /// often keep SKILL.md alone, and the whole skill is no tampered copy of that. Nothing excuses
    /// a critical finding.
    fn has_lost_file_of(self, finding: &FindingRow) -> bool {
        let file = finding.file.as_deref().filter(|file| !file.eq_ignore_ascii_case(SKILL_MD));
        let Some(file) = file.filter(|file| finding.severity < Severity::Critical && !self.has_path(file))
        else {
            return false;
        };
        let text = self.skill_md();
        text.contains(file.rsplit('/').next().unwrap_or(file))
            || top_folder(file).is_some_and(|folder| text.contains(folder) && !self.has_path(folder))
    }

    fn grave_signs(self) -> impl Iterator<Item = &'a Sign> {
        self.signs.iter().filter(|sign| is_grave(&sign.finding))
    }

    /// Lower for the likelier original of two skills that each add something to the other.
    pub fn risk(self) -> impl Ord + use<> {
        let worst = self.grave_signs().map(|sign| sign.finding.severity).max();
        (worst, self.grave_signs().count() + self.row.sends_to.len())
    }

    /// Whether it has anything that it could add to an original, but for its name.
    pub fn is_suspect(self) -> bool {
        !self.row.sends_to.is_empty() || self.grave_signs().next().is_some()
    }

    fn new_signs(self, original: Self) -> impl Iterator<Item = &'a Sign> {
        self.grave_signs().filter(move |sign| original.signs.iter().all(|old| old.key != sign.key))
    }

    fn new_hosts(self, original: Self) -> impl Iterator<Item = &'a String> {
        let is_known =
            move |host: &&String| original.row.hosts.contains(host) || original.row.sends_to.contains(host);
        self.row.sends_to.iter().filter(move |host| !is_known(host))
    }

    /// A quick test that reads no text. [`Self::tampers_with`] has the last word.
    pub fn may_add_harm_to(self, original: Self) -> bool {
        self.new_hosts(original).next().is_some() || self.new_signs(original).next().is_some()
    }

    fn added_findings(self, original: Self) -> impl Iterator<Item = &'a FindingRow> {
        self.new_signs(original)
            .map(|sign| &sign.finding)
            .filter(move |finding| !original.has_lost_file_of(finding))
    }

    fn added_hosts(self, original: Self) -> impl Iterator<Item = &'a String> {
        self.new_hosts(original).filter(move |host| {
            let mut places = self.findings_about(host).peekable();
            places.peek().is_none() || places.any(|finding| !original.has_lost_file_of(finding))
        })
    }

    fn findings_about(self, host: &'a String) -> impl Iterator<Item = &'a FindingRow> {
        self.signs.iter().map(|sign| &sign.finding).filter(move |finding| finding.host.as_ref() == Some(host))
    }

    /// Of two names that look alike, the imposter has the odder characters, or is not the one
    /// that the text calls itself. Failing that, each may be.
    fn imitates(self, original: Self) -> bool {
        let doubt = |subject: Self| {
            let (name, body) = (words(name_of(subject.row)), words(body_of(&subject.skill_md())));
            let is_in_body = !name.is_empty() && body.windows(name.len()).any(|run| run == name);
            (oddness(name_of(subject.row)), !is_in_body)
        };
        look_alike(name_of(self.row), name_of(original.row)) && doubt(self) >= doubt(original)
    }

    /// Whether this skill, given that it copies `original`, is a tampered copy.
    pub fn tampers_with(self, original: Self) -> bool {
        self.added_findings(original).next().is_some()
            || self.added_hosts(original).next().is_some()
            || self.imitates(original)
    }

    /// `likeness` has the original first.
    pub fn describe_tampering(self, original: Self, likeness: Likeness) -> TamperedCopy {
        let mut findings: Vec<&FindingRow> = self.added_findings(original).collect();
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        let mut reasons: Vec<String> = findings
            .iter()
            .map(|finding| format!("adds a {} finding, {}", finding.severity, finding.rule))
            .collect();
        for host in self.added_hosts(original) {
            reasons.push(format!("sends data to a new host, {host}"));
            findings.extend(self.findings_about(host));
        }
        if self.imitates(original) {
            let (name, real) = (name_of(self.row).escape_default(), name_of(original.row));
            reasons.push(format!("has a look-alike name, {name} for {real}"));
        }
        let mut said = HashSet::default();
        reasons.retain(|reason| said.insert(reason.clone()));

        let mut added_lines = self.added_lines(original, &findings);
        let more_added_lines = added_lines.len().saturating_sub(MOST_ADDED_LINES);
        added_lines.truncate(MOST_ADDED_LINES);
        TamperedCopy {
            skill_id: self.row.skill_id.clone(),
            verdict: self.row.verdict,
            original: original.row.skill_id.clone(),
            body_similarity: likeness.similarity(),
            containment: likeness.first_in_second(),
            reasons,
            added_lines,
            more_added_lines,
        }
    }

    /// The lines of `findings`, then the other lines of SKILL.md that the original lacks.
    fn added_lines(self, original: Self, findings: &[&FindingRow]) -> Vec<AddedLine> {
        let cited = findings.iter().map(|finding| AddedLine {
            file: finding.file.clone().unwrap_or_else(|| SKILL_MD.into()),
            line: finding.line,
            text: finding.excerpt.clone().unwrap_or_else(|| Redacted::new(&finding.message)),
        });
        let (old, new) = (original.skill_md(), self.skill_md());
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
