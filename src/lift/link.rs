//! Which scanned skill a score is about.

use foldhash::HashMap;

use crate::model::{Result, ScoreRow, SkillRow, row};
use crate::store::Store;

row! {
    struct Scanned {
        skill_id: String,
        path: String,
        name: Option<String>,
        digest: String,
    }
}

/// The skills of the latest run.
#[derive(Default)]
pub struct Linker {
    skills: Vec<Scanned>,
    /// By id, folder name and declared name, in lower case.
    by_name: HashMap<String, Vec<usize>>,
}

impl Linker {
    pub fn of_latest_run(store: &Store) -> Result<Self> {
        let Some(run) = store.latest()? else { return Ok(Self::default()) };
        Ok(Self::new(run.reader::<SkillRow, Scanned>()?.rows_where(|_| true)?))
    }

    fn new(skills: Vec<Scanned>) -> Self {
        let mut by_name: HashMap<String, Vec<usize>> = HashMap::default();
        for (index, skill) in skills.iter().enumerate() {
            let folder = skill.skill_id.trim_end_matches(['.', '/']).rsplit('/').next();
            for name in [Some(skill.skill_id.as_str()), folder, skill.name.as_deref()].into_iter().flatten() {
                let named = by_name.entry(name.to_lowercase()).or_default();
                if named.last() != Some(&index) {
                    named.push(index);
                }
            }
        }
        Self { skills, by_name }
    }

    pub fn knows(&self, name: &str) -> bool {
        !self.skills.is_empty() && self.by_name.contains_key(&name.to_lowercase())
    }

    /// The digest of the skill with this id. If there is none, those of the skills of this name.
    pub fn digests(&self, skill_id: Option<&str>, name: &str) -> Vec<&str> {
        let named = |name: &str| self.by_name.get(&name.to_lowercase()).into_iter().flatten();
        let by_id = skill_id.and_then(|id| named(id).find(|at| self.skills[**at].skill_id == id));
        let fitting = by_id.map_or_else(|| named(name).collect(), |at| vec![at]);
        fitting.into_iter().map(|at| self.skills[*at].digest.as_str()).collect()
    }

    /// Gives the row a `skill_id` if it has none and only one skill fits. Says whether it did.
    pub fn link(&self, row: &mut ScoreRow) -> bool {
        if row.skill_id.is_some() || self.skills.is_empty() {
            return false;
        }
        row.skill_id = self.find(row).map(|skill| skill.skill_id.clone());
        row.skill_id.is_some()
    }

    fn find(&self, row: &ScoreRow) -> Option<&Scanned> {
        let named = self.by_name.get(&row.skill.to_lowercase())?;
        let only = |fits: &dyn Fn(&Scanned) -> bool| {
            let mut fitting = named.iter().map(|index| &self.skills[*index]).filter(|skill| fits(skill));
            fitting.next().filter(|_| fitting.next().is_none())
        };
        let origin = row.origin.as_deref().unwrap_or_default();
        let holds_origin =
            |folder: &str| origin.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'));
        // A `benchmarks.json` speaks of the `skills/` folder beside it.
        let beside = |skill: &Scanned| {
            let root = skill.skill_id.strip_suffix(&row.skill).and_then(|rest| rest.strip_suffix("/skills/"));
            root.is_some_and(holds_origin)
        };
        only(&|_| true)
            .or_else(|| only(&|skill| holds_origin(&skill.skill_id)))
            .or_else(|| only(&|skill| row.skill_digest.as_ref() == Some(&skill.digest)))
            .or_else(|| only(&|skill| holds_origin(&skill.path)))
            .or_else(|| only(&beside))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shared_name_links_only_on_more_evidence() {
        let scanned = |id: &str| Scanned {
            skill_id: id.into(),
            path: id.split_once('/').unwrap().1.into(),
            name: None,
            digest: format!("digest of {id}"),
        };
        let linker = Linker::new(["a/skills/pdf", "a/plugins/pdf", "b/pdf", "b/csv"].map(scanned).into());
        let linked = |skill: &str, origin: &str, digest: Option<&str>| {
            let (origin, skill_digest) = (Some(origin.into()), digest.map(Into::into));
            let mut row = ScoreRow { skill: skill.into(), origin, skill_digest, ..ScoreRow::default() };
            linker.link(&mut row);
            row.skill_id.unwrap_or_default()
        };
        assert_eq!(linked("CSV", "scores.csv", None), "b/csv");
        assert_eq!(linked("pdf", "scores.csv", None), "");
        assert_eq!(linked("b/pdf", "scores.csv", None), "b/pdf");
        assert_eq!(linked("pdf", "scores.json", Some("digest of b/pdf")), "b/pdf");
        assert_eq!(linked("pdf", "a/plugins/pdf/BENCHMARK.md", None), "a/plugins/pdf");
        assert_eq!(linked("pdf", "skills/pdf/BENCHMARK.md", None), "a/skills/pdf");
        assert_eq!(linked("pdf", "a/benchmarks.json", None), "a/skills/pdf");
    }
}
