//! Every score row in 40 bytes, sorted so that a skill's rows and a case's attempts lie together.

use std::sync::{Mutex, PoisonError};

use arrow_array::RecordBatch;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use crate::lift::columns::{NULL_CODE, Scores, TextColumn, numbers};
use crate::model::{Error, Granularity, Result};

const COLUMNS: [&str; 17] = [
    "skill",
    "skill_id",
    "skill_digest",
    "evaluated_at",
    "component",
    "agent",
    "model",
    "dimension",
    "granularity",
    "n_cases",
    "case_id",
    "baseline",
    "with_skill",
    "baseline_tokens",
    "with_skill_tokens",
    "baseline_seconds",
    "with_skill_seconds",
];
const CASE_SALT: u64 = 0;
/// The case of every row of means: which cases lie behind them is not known.
pub const UNLISTED_CASES: u64 = NULL_CODE;

/// The skill of a row that does not count.
const UNCOUNTED: u32 = u32::MAX;

/// One version of a skill.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Skill {
    pub name: String,
    pub id: Option<String>,
    pub digest: Option<String>,
}

/// When a version was last scored: by its dates, and by the order of the rows.
#[derive(Clone, Copy, Default)]
pub struct LastScore {
    pub time: Option<i64>,
    pub position: usize,
}

impl LastScore {
    fn include(&mut self, other: Self) {
        *self = Self { time: self.time.max(other.time), position: self.position.max(other.position) };
    }
}

/// What a score is of, apart from its skill and case.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Facet {
    pub component: Option<String>,
    pub agent: Option<String>,
    pub model: Option<String>,
    pub dimension: String,
    pub is_aggregate: bool,
    /// The cases behind a row of means.
    pub n_cases: Option<u32>,
}

/// One score row. NaN stands for null.
#[derive(Clone, Copy, Default)]
pub struct Observation {
    pub skill: u32,
    pub facet: u32,
    pub case: u64,
    pub baseline: f64,
    pub with_skill: f64,
    pub tokens_change: f32,
    pub seconds_change: f32,
}

pub struct Observations {
    pub skills: Vec<Skill>,
    /// For each of `skills` that has a digest.
    pub last_scores: Vec<LastScore>,
    pub facets: Vec<Facet>,
    /// By skill, then case, then facet. `skills` and `facets` are sorted too.
    rows: Vec<Observation>,
}

impl Observations {
    /// `counted` says which rows to take, if not all.
    pub fn load(scores: &dyn Scores, counted: Option<&[bool]>) -> Result<Self> {
        let sizes = scores.part_sizes();
        let total = scores.row_count();
        let mut rows = Vec::new();
        rows.try_reserve_exact(total)
            .map_err(|_| Error::unfinished(format!("no memory for {total} scores")))?;
        rows.par_extend(rayon::iter::repeat_n(Observation::default(), total));

        let mut rest = rows.as_mut_slice();
        let part_of = |size: &usize| Some((total - rest.len(), rest.split_off_mut(..*size)?));
        let parts: Vec<_> = sizes.iter().filter_map(part_of).collect();
        let (skills, facets, last) = (Mutex::default(), Mutex::default(), Mutex::default());
        let new_loader = || Loader {
            skills: Numbering::over(&skills),
            facets: Numbering::over(&facets),
            last: &last,
            counted,
        };
        parts.into_par_iter().enumerate().try_for_each_init(
            new_loader,
            |loader, (part, (mut first, mut slots))| {
                let miscounted =
                    || Error::unfinished("the stored scores are damaged: the row count is wrong");
                scores.read_part(part, &COLUMNS, &mut |batch| {
                    loader.fill(
                        batch,
                        slots.split_off_mut(..batch.num_rows()).ok_or_else(miscounted)?,
                        first,
                    )?;
                    first += batch.num_rows();
                    Ok(())
                })?;
                if slots.is_empty() { Ok(()) } else { Err(miscounted()) }
            },
        )?;

        // Threads number what they meet first. Numbering by name makes the result the same for any `--jobs`.
        let ((skills, skill_order), (facets, facet_order)) = (sorted(skills), sorted(facets));
        let mut last_scores = vec![LastScore::default(); skills.len()];
        for (skill, score) in last.into_inner().unwrap_or_else(PoisonError::into_inner) {
            last_scores[skill_order[skill as usize] as usize] = score;
        }
        rows.retain(|row| row.skill != UNCOUNTED);
        rows.par_iter_mut().for_each(|row| {
            row.skill = skill_order[row.skill as usize];
            row.facet = facet_order[row.facet as usize];
        });
        rows.par_sort_unstable_by_key(|row| row.skill);
        rows.par_chunk_by_mut(|a, b| a.skill == b.skill).for_each(|rows| {
            rows.par_sort_unstable_by_key(|row| u128::from(row.case) << 32 | u128::from(row.facet));
        });
        Ok(Self { skills, last_scores, facets, rows })
    }

    /// One slice for each of `skills`.
    pub fn by_skill(&self) -> Vec<&[Observation]> {
        self.rows.par_chunk_by(|a, b| a.skill == b.skill).collect()
    }
}

/// The ids behind some case codes. A second look at one column costs less than keeping every id.
pub fn case_ids(scores: &dyn Scores, wanted: &HashSet<u64>) -> Result<HashMap<u64, String>> {
    let parts = if wanted.is_empty() { 0 } else { scores.part_sizes().len() };
    let found = (0..parts).into_par_iter().map(|part| {
        let mut found = HashMap::default();
        scores.read_part(part, &["case_id"], &mut |batch| {
            let ids = TextColumn::of(batch, "case_id")?;
            let mut codes = vec![NULL_CODE; batch.num_rows()];
            ids.mix_into(&mut codes, CASE_SALT);
            codes.iter().enumerate().filter(|(_, code)| wanted.contains(code)).for_each(|(row, code)| {
                if let Some(id) = ids.text(row) {
                    found.entry(*code).or_insert_with(|| id.to_owned());
                }
            });
            Ok(())
        })?;
        Ok(found)
    });
    found.try_reduce(HashMap::default, |mut all, more| {
        all.extend(more);
        Ok(all)
    })
}

/// Values by their code, each with the number that it was given.
type Numbered<T> = Mutex<HashMap<u64, (u32, T)>>;

/// One thread's view of a shared numbering: it locks only for a code that is new to it.
struct Numbering<'a, T> {
    shared: &'a Numbered<T>,
    known: HashMap<u64, u32>,
}

impl<'a, T> Numbering<'a, T> {
    fn over(shared: &'a Numbered<T>) -> Self {
        Self { shared, known: HashMap::default() }
    }

    fn number(&mut self, code: u64, value: impl FnOnce() -> T) -> u32 {
        *self.known.entry(code).or_insert_with(|| {
            let mut shared = self.shared.lock().unwrap_or_else(PoisonError::into_inner);
            let next = shared.len() as u32;
            shared.entry(code).or_insert_with(|| (next, value())).0
        })
    }
}

/// The values in order, and the new place of each old number.
fn sorted<T: Ord + Send>(numbered: Numbered<T>) -> (Vec<T>, Vec<u32>) {
    let mut entries: Vec<_> =
        numbered.into_inner().unwrap_or_else(PoisonError::into_inner).into_values().collect();
    entries.par_sort_unstable_by(|a, b| a.1.cmp(&b.1));
    let mut places = vec![0; entries.len()];
    for (place, (number, _)) in entries.iter().enumerate() {
        places[*number as usize] = place as u32;
    }
    (entries.into_iter().map(|(_, value)| value).collect(), places)
}

struct Loader<'a> {
    skills: Numbering<'a, Skill>,
    facets: Numbering<'a, Facet>,
    last: &'a Mutex<HashMap<u32, LastScore>>,
    counted: Option<&'a [bool]>,
}

impl Loader<'_> {
    /// `first` is the place in the table of the batch's first row.
    fn fill(&mut self, batch: &RecordBatch, slots: &mut [Observation], first: usize) -> Result<()> {
        let text = |name| TextColumn::of(batch, name);
        let (skill, skill_id, case) = (text("skill")?, text("skill_id")?, text("case_id")?);
        let (component, agent, model) = (text("component")?, text("agent")?, text("model")?);
        let (dimension, granularity) = (text("dimension")?, text("granularity")?);
        let digest = text("skill_digest")?;
        let codes = |columns: &[&TextColumn]| {
            let mut codes = vec![NULL_CODE; slots.len()];
            (CASE_SALT..).zip(columns).for_each(|(salt, column)| column.mix_into(&mut codes, salt));
            codes
        };
        let (skill_codes, case_codes) = (codes(&[&skill, &skill_id, &digest]), codes(&[&case]));
        let facet_codes = codes(&[&component, &agent, &model, &dimension, &granularity]);

        let number = |name| numbers(batch, name);
        let (baseline, with_skill, n_cases) =
            (number("baseline")?, number("with_skill")?, number("n_cases")?);
        let (tokens_before, tokens_after) = (number("baseline_tokens")?, number("with_skill_tokens")?);
        let (seconds_before, seconds_after) = (number("baseline_seconds")?, number("with_skill_seconds")?);

        let (times, mut last) = (number("evaluated_at")?, HashMap::<u32, LastScore>::default());

        for (row, slot) in slots.iter_mut().enumerate() {
            let position = first + row;
            if self.counted.is_some_and(|counted| counted.get(position) == Some(&false)) {
                slot.skill = UNCOUNTED;
                continue;
            }
            let is_aggregate = granularity.text(row) == Some(Granularity::Aggregate.as_str());
            let n_cases = (is_aggregate && n_cases[row] >= 1.0).then_some(n_cases[row] as u32);
            let facet_code = facet_codes[row].wrapping_add(n_cases.map_or(0, u64::from));
            *slot = Observation {
                skill: self.skills.number(skill_codes[row], || Skill {
                    name: skill.owned(row).unwrap_or_default(),
                    id: skill_id.owned(row),
                    digest: digest.owned(row),
                }),
                facet: self.facets.number(facet_code, || Facet {
                    component: component.owned(row),
                    agent: agent.owned(row),
                    model: model.owned(row),
                    dimension: dimension.owned(row).unwrap_or_default(),
                    is_aggregate,
                    n_cases,
                }),
                case: match case_codes[row] {
                    _ if is_aggregate => UNLISTED_CASES,
                    // Even, so that it is no text's code.
                    NULL_CODE => (position as u64 + 1) << 1,
                    code => code,
                },
                baseline: baseline[row],
                with_skill: with_skill[row],
                tokens_change: (tokens_after[row] - tokens_before[row]) as f32,
                seconds_change: (seconds_after[row] - seconds_before[row]) as f32,
            };
            if digest.text(row).is_some() {
                let time = times[row].is_finite().then_some(times[row] as i64);
                last.entry(slot.skill).or_default().include(LastScore { time, position });
            }
        }
        let mut shared = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        last.into_iter().for_each(|(skill, score)| shared.entry(skill).or_default().include(score));
        Ok(())
    }
}
