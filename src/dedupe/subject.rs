//! One skill as a party to a comparison.

use std::borrow::Cow;

use super::signs::{Sign, Signs, is_grave, top_folder};
use crate::index::Corpus;
use crate::model::{FileRow, FindingRow, Severity, SkillRow};

pub const SKILL_MD: &str = "SKILL.md";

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

    pub fn has_path(self, path: &str) -> bool {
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
    pub fn has_lost_file_of(self, finding: &FindingRow) -> bool {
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
    pub fn risk(self) -> impl Ord + Send + use<> {
        let worst = self.grave_signs().map(|sign| sign.finding.severity).max();
        (worst, self.grave_signs().count() + self.row.sends_to.len())
    }

    /// Whether it has anything that it could add to an original, but for its name.
    pub fn is_suspect(self) -> bool {
        !self.row.sends_to.is_empty() || self.grave_signs().next().is_some()
    }

    pub fn new_signs(self, original: Self) -> impl Iterator<Item = &'a Sign> {
        self.grave_signs().filter(move |sign| original.signs.iter().all(|old| old.key != sign.key))
    }

    pub fn new_hosts(self, original: Self) -> impl Iterator<Item = &'a String> {
        let is_known =
            move |host: &&String| original.row.hosts.contains(host) || original.row.sends_to.contains(host);
        self.row.sends_to.iter().filter(move |host| !is_known(host))
    }

    /// A quick test that reads no text. A `Claim` has the last word.
    pub fn may_add_harm_to(self, original: Self) -> bool {
        self.new_hosts(original).next().is_some() || self.new_signs(original).next().is_some()
    }

    pub fn findings_about(self, host: &'a String) -> impl Iterator<Item = &'a FindingRow> {
        self.signs.iter().map(|sign| &sign.finding).filter(move |finding| finding.host.as_ref() == Some(host))
    }
}
