//! Which version of a skill an answer is about.

use foldhash::{HashMap, HashSet};

use super::observations::{LastScore, Skill};
use crate::lift::link::Linker;
use crate::model::Version;

#[derive(Clone, Copy, Default)]
pub struct Choice {
    /// Whether these scores speak for their skill.
    pub is_chosen: bool,
    /// `None` for scores that name no version.
    pub version: Option<Version>,
    /// Whether the skill has another version: in the latest run, or among the scores.
    pub has_rival: bool,
}

/// For each version of each skill: the current one is chosen, else the latest evaluated.
pub fn choose(skills: &[Skill], last_scores: &[LastScore], linker: &Linker) -> Vec<Choice> {
    let mut choices = vec![Choice { is_chosen: true, ..Choice::default() }; skills.len()];
    if skills.iter().all(|skill| skill.digest.is_none()) {
        return choices;
    }
    let scanned = |skill: &Skill| linker.digests(skill.id.as_deref(), &skill.name);
    let is_current = |skill: &Skill| skill.digest.as_deref().is_some_and(|it| scanned(skill).contains(&it));
    let current_names: HashSet<&str> =
        skills.iter().filter(|skill| is_current(skill)).map(|skill| skill.name.as_str()).collect();
    let mut versions: HashMap<&str, Vec<usize>> = HashMap::default();
    for (at, skill) in skills.iter().enumerate() {
        versions.entry(skill.id.as_deref().unwrap_or(&skill.name)).or_default().push(at);
    }
    for of_skill in versions.values() {
        let named = || of_skill.iter().copied().filter(|at| skills[*at].digest.is_some());
        let are_dated = named().all(|at| last_scores[at].time.is_some());
        let recency = |at: &usize| {
            let LastScore { time, position } = last_scores[*at];
            (is_current(&skills[*at]), time.filter(|_| are_dated), position)
        };
        let Some(best) = named().max_by_key(recency).map(|at| &skills[at]) else { continue };
        // A skill that moved leaves its old scores under an id that the latest run no longer has.
        let has_moved_on = !is_current(best)
            && best.id.as_deref().is_some_and(|id| !linker.knows(id))
            && current_names.contains(best.name.as_str());
        let has_rival =
            !scanned(best).is_empty() || of_skill.iter().any(|at| skills[*at].digest != best.digest);
        for &at in of_skill {
            let is_chosen = skills[at].digest == best.digest && !has_moved_on;
            let version = skills[at].digest.as_ref().map(|_| match is_chosen {
                true if is_current(best) => Version::Current,
                true => Version::LatestEvaluated,
                false => Version::Other,
            });
            choices[at] = Choice { is_chosen, version, has_rival };
        }
    }
    choices
}
