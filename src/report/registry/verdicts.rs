//! Verdicts counted over time and by source.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::model::{Result, SkillRow, SourceRow, Verdict, row};
use crate::report::style::thousands;
use crate::store::{Run, Store};

pub const NOT_JUDGED: &str = "unjudged";
/// Worst first: the order of the page's columns and of its table of skills.
pub const LABELS: [&str; 5] = ["dangerous", "incomplete", "caution", NOT_JUDGED, "safe"];
const MOST_RUNS: usize = 30;

row! {
    struct Judged {
        source: String,
        verdict: Option<Verdict>,
    }
}

/// The place of a verdict in [`LABELS`].
pub fn rank(verdict: Option<Verdict>) -> usize {
    match verdict {
        Some(Verdict::Dangerous) => 0,
        Some(Verdict::Incomplete) => 1,
        Some(Verdict::Caution) => 2,
        None => 3,
        Some(Verdict::Safe) => 4,
    }
}

type Counts = [u64; LABELS.len()];

fn counts_by_source(run: &Run) -> Result<BTreeMap<String, Counts>> {
    let mut sources = BTreeMap::<String, Counts>::new();
    for batch in run.reader::<SkillRow, Judged>()? {
        for skill in batch? {
            sources.entry(skill.source).or_default()[rank(skill.verdict)] += 1;
        }
    }
    Ok(sources)
}

pub struct Bar {
    pub label: String,
    pub count: u64,
    pub percent: f64,
}

/// One verdict's count in each run, on its own scale, since `safe` would dwarf the rest.
pub struct Series {
    pub verdict: &'static str,
    pub now: u64,
    pub since_last: Option<String>,
    pub bars: Vec<Bar>,
}

pub struct Trend {
    pub series: Vec<Series>,
    pub first_day: String,
    pub last_day: String,
    pub run_count: u64,
}

impl Trend {
    /// Counts only today's sources, so that a one-off scan of something else makes no dip.
    pub fn read(store: &Store, latest: &Run) -> Result<Self> {
        let sources = latest.row()?.sources;
        let mut points = Vec::new();
        for run in store.runs()?.iter().rev().filter(|run| run.id <= latest.id) {
            let row = run.row()?;
            if run == latest || row.sources.iter().any(|source| sources.contains(source)) {
                let mut by_source = counts_by_source(run)?;
                by_source.retain(|source, _| sources.contains(source));
                let counts: Counts =
                    std::array::from_fn(|at| by_source.values().map(|counts| counts[at]).sum());
                points.insert(0, (row.started_at, counts));
            }
            if points.len() == MOST_RUNS {
                break;
            }
        }
        let series = LABELS.into_iter().enumerate().filter_map(|(at, verdict)| {
            let most = points.iter().map(|(_, counts)| counts[at]).max()?;
            let bar = |(time, counts): &(jiff::Timestamp, Counts)| Bar {
                label: time.strftime("%Y-%m-%d %H:%M").to_string(),
                count: counts[at],
                percent: 100.0 * counts[at] as f64 / most.max(1) as f64,
            };
            let bars: Vec<Bar> = points.iter().map(bar).collect();
            let now = bars.last()?.count;
            let since_last = bars.iter().rev().nth(1).map(|last| match now.cmp(&last.count) {
                std::cmp::Ordering::Equal => "no change".into(),
                std::cmp::Ordering::Greater => format!("+{}", thousands(now - last.count)),
                std::cmp::Ordering::Less => format!("−{}", thousands(last.count - now)),
            });
            (most > 0 || verdict != NOT_JUDGED).then_some(Series { verdict, now, since_last, bars })
        });
        let day = |point: Option<&(jiff::Timestamp, Counts)>| {
            point.map(|(time, _)| time.strftime("%b %-d, %H:%M").to_string()).unwrap_or_default()
        };
        Ok(Self {
            series: series.collect(),
            first_day: day(points.first()),
            last_day: day(points.last()),
            run_count: points.len() as u64,
        })
    }
}

pub struct SourceLine<'a> {
    pub name: String,
    pub row: Option<&'a SourceRow>,
    pub total: u64,
    pub shares: Vec<Bar>,
}

impl SourceLine<'_> {
    /// Kind, trust and revision, as far as they are known.
    pub fn about(&self) -> String {
        let Some(row) = self.row else { return String::new() };
        let revision = row.revision.as_ref().map(|revision| revision.chars().take(10).collect());
        let parts = [Some(row.kind.clone()), Some(row.trust.to_string()), revision];
        parts.into_iter().flatten().collect::<Vec<String>>().join(" · ")
    }
}

pub fn by_source<'a>(run: &Run, rows: &'a [SourceRow]) -> Result<Vec<SourceLine<'a>>> {
    let line = |(name, counts): (String, Counts)| {
        let total: u64 = counts.iter().sum();
        let share = |(label, count): (&str, u64)| Bar {
            label: label.into(),
            count,
            percent: 100.0 * count as f64 / total as f64,
        };
        let shares = LABELS.into_iter().zip(counts).map(share).collect();
        SourceLine { row: rows.iter().find(|row| row.source == name), name, total, shares }
    };
    let mut lines: Vec<_> = counts_by_source(run)?.into_iter().map(line).collect();
    lines.sort_by_key(|line| Reverse(line.total));
    Ok(lines)
}
