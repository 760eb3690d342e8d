//! Each distinct skill of the latest run, in the order in which it deserves a model's time.

use std::cmp::Reverse;

use foldhash::HashSet;

use crate::model::{Result, Severity, SkillRow, row};
use crate::store::{Run, Store};

/// What a capability adds to the risk. Any other adds 1.
const WEIGHTS: [(&str, usize); 6] = [
    ("credentials", 4),
    ("agent_settings", 3),
    ("persistence", 3),
    ("hooks", 3),
    ("dynamic_code", 3),
    ("network", 2),
];
const SENDING_WEIGHT: usize = 4;

row! {
    pub struct Candidate {
        skill_id: String,
        source: String,
        path: String,
        name: Option<String>,
        description: Option<String>,
        digest: String,
        skill_md_digest: Option<String>,
        complete: bool,
        max_harm: Option<Severity>,
        capabilities: Vec<String>,
        sends_to: Vec<String>,
        installs: Option<i64>,
    }
}

row! {
    struct Seen {
        digest: String,
    }
}

impl Candidate {
    fn risk(&self) -> (Option<Severity>, usize, Option<Severity>, Option<i64>) {
        let weight = |held: &String| WEIGHTS.iter().find(|(name, _)| name == held).map_or(1, |found| found.1);
        let sending = if self.sends_to.is_empty() { 0 } else { SENDING_WEIGHT };
        let reach = self.capabilities.iter().map(weight).sum::<usize>() + sending;
        (self.max_harm.filter(|worst| *worst >= Severity::High), reach, self.max_harm, self.installs)
    }

    fn is_excluded(&self) -> bool {
        self.complete && self.skill_md_digest.is_none()
    }
}

/// What the run before did not have comes first, so that a backlog never hides tonight's edit.
pub fn queue(store: &Store, run: &Run) -> Result<Vec<Candidate>> {
    let mut digests = HashSet::default();
    let is_distinct = |skill: &Candidate| !skill.is_excluded() && digests.insert(skill.digest.clone());
    let mut skills = run.reader::<SkillRow, Candidate>()?.rows_where(is_distinct)?;
    // A damaged run before it costs only the order.
    let before = store.runs()?.into_iter().rfind(|other| other.id < run.id);
    let seen = before.and_then(|before| before.reader::<SkillRow, Seen>().ok()?.rows_where(|_| true).ok());
    let seen: HashSet<String> = seen.into_iter().flatten().map(|row| row.digest).collect();
    skills.sort_by_cached_key(|skill| (seen.contains(&skill.digest), Reverse(skill.risk())));
    Ok(skills)
}
