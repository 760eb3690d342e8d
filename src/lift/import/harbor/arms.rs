//! Which arm a Harbor trial is in when its settings name no skill: the names of its folders tell.

use globset::{Glob, GlobSet, GlobSetBuilder};

use crate::model::{Error, Result};

/// Folders that the user names for each arm. Each may hold `*` and `?`.
#[derive(Debug, Clone, Default)]
pub struct ArmFolders {
    baseline: GlobSet,
    with_skill: GlobSet,
}

/// What a trial's folders say of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    Baseline,
    WithSkill,
    /// `skills` alone, which only tells beside a baseline.
    MentionsSkills,
    Silent,
    /// The user named folders for both arms, and it is in neither.
    LeftOut,
}

impl ArmFolders {
    pub fn new(baseline: &[String], with_skill: &[String]) -> Result<Self> {
        let set = |names: &[String]| {
            let mut set = GlobSetBuilder::new();
            for name in names {
                set.add(Glob::new(&format!("**/{}/**", name.trim_start_matches("./").trim_matches('/')))?);
            }
            set.build()
        };
        Ok(Self {
            baseline: set(baseline).map_err(Error::usage)?,
            with_skill: set(with_skill).map_err(Error::usage)?,
        })
    }

    /// By the paths of a trial and of its task. `None` if the user named no folder.
    pub fn sign(&self, paths: &[&str]) -> Option<Sign> {
        let matches = |set: &GlobSet| paths.iter().any(|path| set.is_match(format!("{path}/.")));
        Some(match (self.baseline.is_empty(), self.with_skill.is_empty()) {
            (true, true) => return None,
            _ if matches(&self.baseline) => Sign::Baseline,
            _ if matches(&self.with_skill) => Sign::WithSkill,
            (true, false) => Sign::Baseline,
            (false, true) => Sign::WithSkill,
            (false, false) => Sign::LeftOut,
        })
    }
}

/// By the first of these names that is clear. A task's own name, such as `baseline-model`, is no sign.
pub fn sign_in<'a>(folders: impl IntoIterator<Item = &'a str>, task: &str) -> Sign {
    let task = task.rsplit('/').next().unwrap_or_default().to_lowercase();
    let mut mentions_skills = false;
    for folder in folders {
        let name = folder.to_lowercase();
        let name = if task.len() > 3 { name.replace(&task, " ") } else { name };
        let words: Vec<&str> =
            name.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
        let joined = words.windows(2).map(<[&str]>::concat);
        let phrases: Vec<String> = joined.chain(words.iter().map(|word| (*word).to_owned())).collect();
        let says = |any: &[&str]| {
            phrases.iter().any(|phrase| any.contains(&phrase.replace("skills", "skill").as_str()))
        };
        let is_without = says(&["noskill", "withoutskill", "woskill", "skilloff", "baseline"])
            || words == ["without"]
            || words == ["control"];
        let is_with =
            says(&["withskill", "wskill", "skillon"]) || words == ["with"] || words == ["treatment"];
        match (is_without, is_with) {
            (true, false) => return Sign::Baseline,
            (false, true) => return Sign::WithSkill,
            _ => mentions_skills |= says(&["skill"]),
        }
    }
    if mentions_skills { Sign::MentionsSkills } else { Sign::Silent }
}
