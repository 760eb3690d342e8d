//! One skill as a party to a comparison, and what a copy adds to its original.

use std::borrow::Cow;
use std::hash::BuildHasher;

use foldhash::{HashMap, HashSet};

use super::lookalike::{look_alike, oddness};
use crate::index::{Corpus, Likeness, name_of};
use crate::model::{AddedLine, FindingRow, Result, SENDS_DATA_RULE, Severity, SkillRow, TamperedCopy};
use crate::skill::body_of;
use crate::text::words::{word_hashes, words};
use crate::text::{Redacted, shorten};

const MOST_ADDED_LINES: usize = 8;
const LONGEST_LINE: usize = 200;
const SKILL_MD: &str = "SKILL.md";

/// A finding that can mark a copy as tampered.
#[derive(Debug, Clone)]
pub struct Sign {
    finding: FindingRow,
    /// Equal for the same finding in a copy, even if its line was moved or reflowed.
    key: u64,
}

impl Sign {
    /// `folder` leads from the skill that is judged to the nested one that has the finding.
    pub fn of(finding: &FindingRow, folder: &str) -> Option<Self> {
        if finding.suppressed || !(is_grave(finding) || finding.rule == SENDS_DATA_RULE) {
            return None;
        }
        let excerpt = finding.excerpt.as_ref().map_or("", Redacted::as_str);
        let addresses: Vec<&str> =
            excerpt.split([' ', '"', '\'', '`', '(', ')', '|']).filter(|part| part.contains("://")).collect();
        let gist = match (finding.severity, addresses.is_empty()) {
            (Severity::Critical, _) | (_, true) => word_hashes(excerpt),
            _ => word_hashes(&addresses.join(" ")),
        };
        let key = foldhash::quality::FixedState::default().hash_one((&finding.rule, finding.severity, gist));
        let file = finding.file.as_ref().map(|file| format!("{folder}{file}"));
        Some(Self { finding: FindingRow { file, ..finding.clone() }, key })
    }
}

fn is_grave(finding: &FindingRow) -> bool {
    finding.check_id.judges_harm() && finding.severity >= Severity::High
}

/// The signs of each skill that has any, those of the skills nested in it included.
pub struct Signs(HashMap<usize, Vec<Sign>>);

impl Signs {
    pub fn read(corpus: &Corpus) -> Result<Self> {
        let mut signs: HashMap<usize, Vec<Sign>> = HashMap::default();
        let findings = corpus.run.reader::<FindingRow, FindingRow>()?;
        for finding in findings.rows_where(|finding| is_grave(finding) || finding.rule == SENDS_DATA_RULE)? {
            let Some(own) = corpus.position(&finding.skill_id) else { continue };
            let parent = |at: &usize| corpus.position(corpus.skills[*at].parent_id.as_deref()?);
            for at in std::iter::successors(Some(own), parent) {
                let folder = folder_between(&corpus.skills[at], &corpus.skills[own]);
                signs.entry(at).or_default().extend(Sign::of(&finding, &folder));
            }
        }
        Ok(Self(signs))
    }

    pub fn subject<'a>(&'a self, corpus: &'a Corpus, at: usize) -> Subject<'a> {
        let signs = self.0.get(&at).map_or(&[][..], Vec::as_slice);
        Subject { row: &corpus.skills[at], signs, text: Text::Stored(corpus) }
    }
}

/// The way from `outer` down to `inner`, ending in `/`, or nothing if they are one skill.
pub fn folder_between(outer: &SkillRow, inner: &SkillRow) -> String {
    let below = inner.path.strip_prefix(&outer.path).and_then(|rest| rest.strip_prefix('/'));
    if outer.path == inner.path { String::new() } else { format!("{}/", below.unwrap_or(&inner.path)) }
}

#[derive(Clone, Copy)]
pub enum Text<'a> {
    Stored(&'a Corpus),
    Given(&'a str),
}

#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub row: &'a SkillRow,
    pub signs: &'a [Sign],
    pub text: Text<'a>,
}

impl<'a> Subject<'a> {
    pub fn skill_md(self) -> Cow<'a, str> {
        match self.text {
            Text::Stored(corpus) => corpus.text(self.row).unwrap_or_default().into(),
            Text::Given(text) => text.into(),
        }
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

    pub fn adds_harm_to(self, original: Self) -> bool {
        self.new_hosts(original).next().is_some() || self.new_signs(original).next().is_some()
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
        self.adds_harm_to(original) || self.imitates(original)
    }

    /// `likeness` has the original first.
    pub fn describe_tampering(self, original: Self, likeness: Likeness) -> TamperedCopy {
        let mut findings: Vec<&FindingRow> = self.new_signs(original).map(|sign| &sign.finding).collect();
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        let mut reasons: Vec<String> = findings
            .iter()
            .map(|finding| format!("adds a {} finding, {}", finding.severity, finding.rule))
            .collect();
        for host in self.new_hosts(original) {
            reasons.push(format!("sends data to a new host, {host}"));
            let all = self.signs.iter().map(|sign| &sign.finding);
            findings.extend(all.filter(|finding| finding.host.as_ref() == Some(host)));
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
            // The rest are only counted. A line is masked before it is cut, which could split a secret.
            let shown = if count < 2 * MOST_ADDED_LINES { crate::text::redact(text) } else { "".into() };
            AddedLine {
                file: SKILL_MD.into(),
                line: Some(line),
                text: Redacted::new(&shorten(&shown, LONGEST_LINE)),
            }
        });
        let mut places = HashSet::default();
        cited.chain(others).filter(|added| places.insert((added.file.to_lowercase(), added.line))).collect()
    }
}
