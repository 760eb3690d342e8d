//! The skills of one run, with their texts.

use std::cmp::Reverse;

use foldhash::HashMap;

use crate::model::{Digest, Error, Result, SkillRow, Verdict};
use crate::store::{Content, Run, Store, TablePart};

/// Nothing that compares or looks up skills reads these, and they are much of a row's size.
const UNUSED_COLUMNS: [&str; 7] =
    ["front_matter", "version", "author", "capabilities", "origin", "revision", "updated_at"];

pub struct Corpus {
    pub run: Run,
    /// Sorted by `skill_id`, and without the [`UNUSED_COLUMNS`].
    pub skills: Vec<SkillRow>,
    /// Each one's place in the run's table.
    pub rows: Vec<usize>,
    pub content: Content,
}

impl Corpus {
    pub fn latest(store: &Store) -> Result<Self> {
        Self::of(store, store.require_latest()?)
    }

    pub fn of(store: &Store, run: Run) -> Result<Self> {
        let (skills, rows) = read_skills(&run, None)?;
        Ok(Self { run, skills, rows, content: store.content()? })
    }

    /// Only the skills at these places of the run's table, which ascend.
    pub fn part(store: &Store, run: Run, rows: &[usize]) -> Result<Self> {
        let (skills, rows) = read_skills(&run, Some(rows))?;
        Ok(Self { content: store.content_of(skills.iter().filter_map(text_digest))?, run, skills, rows })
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

/// The skills at `rows`, or all, by `skill_id`, and the place that each has in the table.
pub(super) fn read_skills(run: &Run, rows: Option<&[usize]>) -> Result<(Vec<SkillRow>, Vec<usize>)> {
    let reader = run.reader_of_part::<SkillRow>(TablePart { without: &UNUSED_COLUMNS, rows })?;
    let mut skills = Vec::new();
    // A damaged table may claim any length.
    let _ = skills.try_reserve_exact(reader.length());
    for batch in reader {
        skills.extend(batch?);
    }
    let mut order: Vec<usize> = (0..skills.len()).collect();
    order.sort_by(|a, b| skills[*a].skill_id.cmp(&skills[*b].skill_id));
    let places = order.iter().map(|at| rows.map_or(*at, |rows| rows[*at])).collect();
    // Rows are large, so each is moved once, round the cycles of the order.
    for start in 0..order.len() {
        let mut at = start;
        while order[at] != start {
            let from = std::mem::replace(&mut order[at], at);
            if from == at {
                break;
            }
            skills.swap(at, from);
            at = from;
        }
        order[at] = at;
    }
    Ok((skills, places))
}

/// The key of the skill's SKILL.md in `content/`.
pub fn text_digest(skill: &SkillRow) -> Option<Digest> {
    Digest::parse(skill.skill_md_digest.as_deref()?)
}

/// The name in the front matter, or else the folder's.
pub fn name_of(skill: &SkillRow) -> &str {
    skill.name.as_deref().unwrap_or_else(|| skill.skill_id.rsplit('/').next().unwrap_or_default())
}

/// Sorts the better skill by today's measures first: the safer, the more complete, the higher quality.
pub fn preference(skill: &SkillRow) -> impl Ord + Send + '_ {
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
