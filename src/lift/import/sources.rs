//! Reading what was found. Everything is checked here, before any row is passed on.

use foldhash::HashSet;

use super::find::{Form, Found};
use super::harbor::HarborTrial;
use super::reports::Evaluation;
use super::table::Table;
use super::{History, ImportSettings, benchmark_md, benchmarks_json, creator, evaluator, evolution, harbor};
use crate::model::{Error, Observer, Result};

pub enum Source {
    /// A night passes over a file that it read before, and that no changed file bears on.
    Unchanged,
    Unreadable,
    OwnReport(Vec<Evaluation>),
    CollectedReports(Vec<Evaluation>),
    EvaluatorTrials(Vec<Evaluation>),
    Iteration(Vec<Evaluation>),
    Harbor(Box<HarborTrial>),
    /// Tables may be huge, so they are read again to be passed on.
    Table(Table),
}

impl Source {
    fn read(found: &Found, settings: &ImportSettings, observer: &dyn Observer) -> Result<Self> {
        Ok(match found.form {
            Form::BenchmarkMd => Self::OwnReport(Vec::from_iter(benchmark_md::read(found)?)),
            Form::Evolution => Self::OwnReport(vec![evolution::read(found)?]),
            Form::BenchmarksJson => Self::CollectedReports(benchmarks_json::read(found)?),
            Form::EvaluatorAgent => Self::EvaluatorTrials(Vec::from_iter(evaluator::read(found, observer)?)),
            Form::Iteration => Self::Iteration(vec![creator::read(found, settings, observer)?]),
            Form::HarborTrial => Self::Harbor(Box::new(harbor::read(found, settings)?)),
            Form::Table(format) => Self::Table(Table::survey(found, format, settings.scale, observer)?),
        })
    }

    pub fn evaluations(&self) -> &[Evaluation] {
        match self {
            Self::OwnReport(all)
            | Self::CollectedReports(all)
            | Self::EvaluatorTrials(all)
            | Self::Iteration(all) => all,
            _ => &[],
        }
    }

    fn skills(&self) -> Vec<&str> {
        match self {
            Self::Table(table) => table.skills().collect(),
            _ => self.evaluations().iter().map(|rows| rows[0].skill.as_str()).collect(),
        }
    }
}

/// A source for each that was found. Files about one skill are weighed against each other, and
/// Harbor's trials pair across jobs, so a changed file has those others read again with it.
pub fn read_all(
    found: &[Found],
    settings: &ImportSettings,
    history: &History,
    observer: &dyn Observer,
) -> Result<Vec<Source>> {
    let mut sources = Vec::from_iter(found.iter().map(|_| Source::Unchanged));
    let (mut touched, mut has_harbor) = (HashSet::<String>::default(), false);
    let held = |found: &Found| {
        let now = history.holdings.at(&history.place_of(&found.canonical)).iter().filter(|it| it.is_current);
        Vec::from_iter(now.map(|it| it.skill.as_str()))
    };
    observer.begin("reading scores", found.len() as u64);
    loop {
        let is_due = |at: &usize| {
            let found = &found[*at];
            matches!(sources[*at], Source::Unchanged)
                && (!found.is_unchanged
                    || (has_harbor && found.form == Form::HarborTrial)
                    || (!touched.is_empty() && held(found).iter().any(|skill| touched.contains(*skill))))
        };
        let due: Vec<usize> = (0..found.len()).filter(is_due).collect();
        if due.is_empty() {
            break;
        }
        for at in due {
            sources[at] = match Source::read(&found[at], settings, observer) {
                Ok(source) => source,
                Err(error) if found[at].is_named => return Err(Error::usage(error)),
                Err(error) => {
                    observer.warn(&format!("{error}\nIts scores are left out."));
                    Source::Unreadable
                }
            };
            if history.unchanged.is_some() {
                has_harbor |= matches!(sources[at], Source::Harbor(_));
                touched.extend(sources[at].skills().into_iter().chain(held(&found[at])).map(str::to_owned));
            }
            observer.advance(1);
        }
    }
    observer.end();
    Ok(sources)
}
