//! From scores to `lift` rows.

mod bootstrap;
mod decision;
mod group;
mod interval;
mod observations;
mod pair;
mod ranking;
#[cfg(test)]
mod simulation;
mod student;
mod versions;

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::columns::{Scores, batch_of};
use super::link::Linker;
use super::{ClusterBy, GroupBy, Settings};
use crate::model::{LiftRow, Result, ScoreRow, Version};
use group::{Family, Group};
use observations::{Facet, Observation, Observations, case_ids};
use versions::Choice;

/// One row for each group and dimension, ordered by group.
pub fn summarise_rows(scores: &[ScoreRow], settings: &Settings) -> Result<Vec<LiftRow>> {
    Summariser::load(Box::new(batch_of(scores)?), None, &Linker::default())?.summarise(settings)
}

/// A table of scores, read once and then grouped in any number of ways.
pub struct Summariser {
    scores: Box<dyn Scores>,
    observations: Observations,
    /// For each of the observations' skills.
    choices: Vec<Choice>,
}

/// What a grouping is made from.
pub struct Used {
    pub rows: u64,
    pub skills: u64,
    pub linked_skills: u64,
    pub other_version_rows: u64,
}

/// A group's component, agent, model and dimension.
type Labels<'a> = (Option<&'a str>, Option<&'a str>, Option<&'a str>, &'a str);

impl Summariser {
    /// `counted` says which rows to take, if not all. The linker knows each skill's current version.
    pub fn load(scores: Box<dyn Scores>, counted: Option<&[bool]>, linker: &Linker) -> Result<Self> {
        let observations = Observations::load(&*scores, counted)?;
        let choices = versions::choose(&observations.skills, &observations.last_scores, linker);
        Ok(Self { scores, observations, choices })
    }

    /// With the rows that do not count.
    pub fn row_count(&self) -> u64 {
        self.scores.row_count() as u64
    }

    /// The rows of each version that is asked for, and those of the others.
    fn versions(&self, settings: &Settings) -> (Vec<&[Observation]>, Vec<&[Observation]>) {
        let is_asked_for = |rows: &&[Observation]| {
            settings.groups_by(GroupBy::Version) || self.choices[rows[0].skill as usize].is_chosen
        };
        self.observations.by_skill().into_iter().partition(is_asked_for)
    }

    pub fn used(&self, settings: &Settings) -> Used {
        let (used, others) = self.versions(settings);
        let skills = used.iter().map(|rows| &self.observations.skills[rows[0].skill as usize]);
        let skills: HashSet<_> = skills.map(|skill| (&skill.name, &skill.id)).collect();
        let count = |versions: &[&[Observation]]| versions.iter().map(|rows| rows.len() as u64).sum();
        Used {
            rows: count(&used),
            skills: skills.len() as u64,
            linked_skills: skills.iter().filter(|(_, id)| id.is_some()).count() as u64,
            other_version_rows: count(&others),
        }
    }

    pub fn unlinked_skills(&self) -> impl Iterator<Item = &str> {
        self.observations.skills.iter().filter(|skill| skill.id.is_none()).map(|skill| skill.name.as_str())
    }

    pub fn lacks_components(&self) -> bool {
        self.observations.facets.iter().any(|facet| facet.component.is_none())
    }

    pub fn summarise(&self, settings: &Settings) -> Result<Vec<LiftRow>> {
        let grouping = Grouping::new(&self.observations.facets, settings);
        let (skills, _) = self.versions(settings);
        let of_skills = |skills: &[&[Observation]]| {
            let mut rows = grouping.rows(skills);
            self.label(&mut rows, skills, settings);
            rows
        };
        let (mut rows, worst_cases): (Vec<LiftRow>, Vec<Option<u64>>) = if settings.groups_by(GroupBy::Skill)
        {
            skills.par_iter().flat_map_iter(|rows| of_skills(&[rows])).unzip()
        } else {
            of_skills(&skills).into_iter().unzip()
        };
        let ids = case_ids(&*self.scores, &worst_cases.iter().flatten().copied().collect())?;
        for (row, case) in rows.iter_mut().zip(worst_cases) {
            row.worst_case_id = case.and_then(|case| ids.get(&case).cloned());
        }
        if settings.by.iter().any(|field| *field != GroupBy::Dimension) {
            ranking::rank(&mut rows, settings.confidence);
        }
        Ok(rows)
    }

    /// Names the skill and version that some rows are about, and says if that is not the current one.
    fn label(&self, rows: &mut [(LiftRow, Option<u64>)], skills: &[&[Observation]], settings: &Settings) {
        let numbers = || skills.iter().map(|rows| rows[0].skill as usize);
        let is_outdated =
            |choice: Choice| choice.version == Some(Version::LatestEvaluated) && choice.has_rival;
        let caveat = match (numbers().filter(|at| is_outdated(self.choices[*at])).count(), skills.len()) {
            (0, _) => None,
            (_, 1) => {
                Some("no scores are of the current version, so this is the latest evaluated".to_owned())
            }
            (count, all) => Some(format!(
                "for {count} of {all} skills no scores are of the current version, so the latest evaluated counts"
            )),
        };
        for (row, _) in rows {
            if let Some(at) = numbers().next().filter(|_| skills.len() == 1) {
                let skill = &self.observations.skills[at];
                (row.skill_digest, row.version) = (skill.digest.clone(), self.choices[at].version);
                if settings.groups_by(GroupBy::Skill) {
                    (row.skill, row.skill_id) = (Some(skill.name.clone()), skill.id.clone());
                }
            }
            caveat.iter().for_each(|caveat| decision::add_reason(row, caveat));
        }
    }
}

/// Which group and component each facet falls in.
struct Grouping<'a> {
    settings: &'a Settings,
    facets: &'a [Facet],
    /// Sorted; a group's number is its place here.
    labels: Vec<Labels<'a>>,
    group_of_facet: Vec<usize>,
    component_of_facet: Vec<Option<u32>>,
}

impl<'a> Grouping<'a> {
    fn new(facets: &'a [Facet], settings: &'a Settings) -> Self {
        let labels_of = |facet: &'a Facet| {
            let kept =
                |field, text: &'a Option<String>| text.as_deref().filter(|_| settings.groups_by(field));
            (
                kept(GroupBy::Component, &facet.component),
                kept(GroupBy::Agent, &facet.agent),
                kept(GroupBy::Model, &facet.model),
                settings.dimensions_as.as_deref().unwrap_or(&facet.dimension),
            )
        };
        let mut labels: Vec<Labels> = facets.iter().map(labels_of).collect();
        labels.sort_unstable();
        labels.dedup();
        let group_of_facet =
            facets.iter().map(|facet| labels.partition_point(|at| *at < labels_of(facet))).collect();
        let mut components = HashMap::default();
        let mut number = |component: &'a str| {
            let next = components.len() as u32;
            *components.entry(component).or_insert(next)
        };
        let clustered = |facet: &'a Facet| {
            facet.component.as_deref().filter(|_| settings.cluster == ClusterBy::Component)
        };
        let component_of_facet = facets.iter().map(|facet| clustered(facet).map(&mut number)).collect();
        Self { settings, facets, labels, group_of_facet, component_of_facet }
    }

    /// The rows for some skills taken together, each with the code of its worst case.
    fn rows(&self, skills: &[&[Observation]]) -> Vec<(LiftRow, Option<u64>)> {
        let mut groups: BTreeMap<usize, Group> = BTreeMap::new();
        let is_same_pair = |a: &Observation, b: &Observation| {
            (a.case, a.facet) == (b.case, b.facet) && !self.facets[a.facet as usize].is_aggregate
        };
        for attempts in skills.iter().flat_map(|rows| rows.chunk_by(is_same_pair)) {
            let (skill, facet) = (attempts[0].skill, attempts[0].facet as usize);
            let family = self.component_of_facet[facet].map_or(Family::Skill(skill), Family::Component);
            let group = groups.entry(self.group_of_facet[facet]).or_default();
            group.add(attempts, &self.facets[facet], family, self.settings);
        }
        let into_row = |(number, group): (usize, Group)| {
            let (component, agent, model, dimension) = self.labels[number];
            let labels = LiftRow {
                component: component.map(str::to_owned),
                agent: agent.map(str::to_owned),
                model: model.map(str::to_owned),
                dimension: dimension.into(),
                ..LiftRow::default()
            };
            let worst_case = group.worst_case();
            (group.into_row(labels, self.settings), worst_case)
        };
        groups.into_iter().map(into_row).collect()
    }
}
