//! The skills of one run, with their texts.

use std::cmp::Reverse;

use foldhash::HashMap;

use crate::model::{Error, Result, SkillRow, Verdict};
use crate::store::{Content, Run, Store};

pub struct Corpus {
    pub run: Run,
    /// Sorted by `skill_id`, and without `front_matter`.
    pub skills: Vec<SkillRow>,
    pub content: Content,
}

impl Corpus {
    pub fn latest(store: &Store) -> Result<Self> {
        Self::of(store, store.require_latest()?)
    }

    pub fn of(store: &Store, run: Run) -> Result<Self> {
        let mut skills = Vec::new();
        for batch in run.reader::<SkillRow, SkillRow>()? {
            skills.extend(batch?.into_iter().map(|skill| SkillRow { front_matter: None, ..skill }));
        }
        skills.sort_by(|a, b| a.skill_id.cmp(&b.skill_id));
        Ok(Self { run, skills, content: store.content()? })
    }

    pub fn position(&self, skill_id: &str) -> Option<usize> {
        self.skills.binary_search_by(|skill| skill.skill_id.as_str().cmp(skill_id)).ok()
    }

    /// The skill with this id, or the only one with this name or this end to its id.
    pub fn find(&self, wanted: &str) -> Result<usize> {
        let trimmed = wanted.trim_end_matches('/');
        if let Some(at) = self.position(trimmed) {
            return Ok(at);
        }
        let ending = format!("/{trimmed}");
        let fits =
            |skill: &SkillRow| skill.name.as_deref() == Some(trimmed) || skill.skill_id.ends_with(&ending);
        let found: Vec<usize> = (0..self.skills.len()).filter(|at| fits(&self.skills[*at])).collect();
        match found[..] {
            [only] => Ok(only),
            [] => Err(Error::usage(format!(
                "{wanted}: no such skill in the latest run. `catalog search WORDS` gives the ids of skills"
            ))),
            _ => {
                let ids: Vec<&str> = found.iter().take(5).map(|at| &*self.skills[*at].skill_id).collect();
                Err(Error::usage(format!(
                    "{wanted}: {} skills have this name. Give a whole id, such as {}",
                    found.len(),
                    ids.join(", ")
                )))
            }
        }
    }

    /// The skill's SKILL.md, if it could be read and is still kept.
    pub fn text(&self, skill: &SkillRow) -> Option<String> {
        self.content.text(skill.skill_md_digest.as_deref()?)
    }
}

/// The name in the front matter, or else the folder's.
pub fn name_of(skill: &SkillRow) -> &str {
    skill.name.as_deref().unwrap_or_else(|| skill.skill_id.rsplit('/').next().unwrap_or_default())
}

/// Sorts the skill to keep first: the safer, then the more complete, then the higher quality.
pub fn preference(skill: &SkillRow) -> impl Ord + '_ {
    let safety = skill.verdict.unwrap_or(Verdict::Incomplete);
    let completeness = Reverse((skill.complete, skill.file_count));
    let quality = Reverse(skill.quality.map(|quality| (quality * 1000.0) as i64));
    (safety, completeness, quality, Reverse(skill.tokens), skill.skill_id.len(), &skill.skill_id)
}

/// Numbers the distinct values in the order that they first come. Gives each item's number, and
/// each number's first item.
pub fn number_distinct<T: Eq + std::hash::Hash>(items: impl Iterator<Item = T>) -> (Vec<usize>, Vec<usize>) {
    let (mut numbers, mut firsts) = (HashMap::default(), Vec::new());
    let number = |(at, item)| {
        *numbers.entry(item).or_insert_with(|| {
            firsts.push(at);
            firsts.len() - 1
        })
    };
    (items.enumerate().map(number).collect(), firsts)
}
