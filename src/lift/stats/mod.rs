//! From scores to `lift` rows.

mod bootstrap;
mod columns;
mod decision;
mod group;
mod interval;
mod observations;
mod pair;
mod ranking;
#[cfg(test)]
mod simulation;
mod student;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::Schema;
use foldhash::HashMap;
use rayon::prelude::*;

use super::parquet_file::ParquetFile;
use super::{ClusterBy, GroupBy, Settings};
use crate::model::{Error, LiftRow, Result, Row, ScoreRow};
use columns::Scores;
use group::{Family, Group};
use observations::{Facet, Observation, Observations, Skill, case_ids};

/// One row for each group and dimension, ordered by group.
pub fn summarise_rows(scores: &[ScoreRow], settings: &Settings) -> Result<Vec<LiftRow>> {
    let schema = Arc::new(Schema::new(ScoreRow::fields()));
    let batch = RecordBatch::try_new(schema, ScoreRow::to_columns(scores)).map_err(Error::unfinished)?;
    Summariser::load(Box::new(batch))?.summarise(settings)
}

/// A table of scores, read once and then grouped in any number of ways.
pub struct Summariser {
    scores: Box<dyn Scores>,
    observations: Observations,
}

/// A group's component, agent, model and dimension.
type Labels<'a> = (Option<&'a str>, Option<&'a str>, Option<&'a str>, &'a str);

impl Summariser {
    pub fn of_file(path: &Path) -> Result<Self> {
        Self::load(Box::new(ParquetFile::open(path)?.with_dictionaries()?))
    }

    fn load(scores: Box<dyn Scores>) -> Result<Self> {
        Ok(Self { observations: Observations::load(&*scores)?, scores })
    }

    pub fn row_count(&self) -> u64 {
        self.observations.len() as u64
    }

    pub fn skill_count(&self) -> u64 {
        self.observations.skills.len() as u64
    }

    pub fn unlinked_skills(&self) -> impl Iterator<Item = &str> {
        self.observations.skills.iter().filter(|skill| skill.id.is_none()).map(|skill| skill.name.as_str())
    }

    pub fn lacks_components(&self) -> bool {
        self.observations.facets.iter().any(|facet| facet.component.is_none())
    }

    pub fn summarise(&self, settings: &Settings) -> Result<Vec<LiftRow>> {
        let grouping = Grouping::new(&self.observations.facets, settings);
        let skills = self.observations.by_skill();
        let (mut rows, worst_cases): (Vec<LiftRow>, Vec<Option<u64>>) = if settings.groups_by(GroupBy::Skill)
        {
            let of_skill = |rows: &&[Observation]| {
                grouping.rows(&[rows], Some(&self.observations.skills[rows[0].skill as usize]))
            };
            skills.par_iter().flat_map_iter(of_skill).unzip()
        } else {
            grouping.rows(&skills, None).into_iter().unzip()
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
    fn rows(&self, skills: &[&[Observation]], only: Option<&Skill>) -> Vec<(LiftRow, Option<u64>)> {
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
                skill: only.map(|skill| skill.name.clone()),
                skill_id: only.and_then(|skill| skill.id.clone()),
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
