//! Published means, and counting an evaluation once when it comes in several forms.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use super::identity::Content;
use super::{Earlier, evaluator};
use crate::model::{Granularity, Observer, Result, ScoreRow};

pub const FORM: &str = "benchmark";
/// A published score and its lift are each rounded to a whole point.
const ROUNDING: f64 = 1.0 + 1e-6;

/// The rows of one evaluation of one skill. Never empty.
pub type Evaluation = Vec<ScoreRow>;

/// The baseline that a published score and lift imply.
pub fn implied_baseline(with_skill: f64, lift: f64) -> Result<f64, String> {
    let baseline = crate::lift::rounded(with_skill - lift);
    if (-ROUNDING..=100.0 + ROUNDING).contains(&baseline) {
        Ok(baseline.clamp(0.0, 100.0))
    } else {
        Err(format!("a score of {with_skill} with a lift of {lift} puts the baseline outside 0 to 100"))
    }
}

/// Marks one skill's rows as means, under an id made from their figures, so that every form of
/// the evaluation gets the same one.
pub fn of_means(mut rows: Vec<ScoreRow>) -> Evaluation {
    let mut content = Content::default();
    rows.iter().for_each(|row| content.add(row, None, None));
    for row in &mut rows {
        row.evaluation_id = content.evaluation_id(FORM, &row.skill);
        row.granularity = Granularity::Aggregate;
    }
    rows
}

#[derive(Default)]
pub struct Reports {
    /// Means from a skill's own report.
    pub own: Vec<Evaluation>,
    /// Means that a registry collected from such reports.
    pub collected: Vec<Evaluation>,
    /// SkillEvaluator's trials, one evaluation for each agent.
    pub trials: Vec<Evaluation>,
}

#[derive(Default)]
pub struct Reconciled {
    pub evaluations: Vec<Vec<ScoreRow>>,
    pub duplicate_rows: u64,
    /// The ids of stored evaluations that these replace whole.
    pub superseded: HashSet<String>,
}

/// Evaluations by their skill.
type BySkill = BTreeMap<String, Vec<Evaluation>>;

fn by_skill(evaluations: impl IntoIterator<Item = Evaluation>) -> BySkill {
    let mut map = BySkill::new();
    for evaluation in evaluations {
        map.entry(evaluation[0].skill.clone()).or_default().push(evaluation);
    }
    map
}

impl Reports {
    /// Trials stand for their means, and a skill's own report for a registry's copy of it.
    pub fn reconcile(self, earlier: Earlier, observer: &dyn Observer) -> Result<Reconciled> {
        let (mut own, mut collected, mut trials) =
            (by_skill(self.own), by_skill(self.collected), by_skill(self.trials));
        let skills: BTreeSet<String> =
            own.keys().chain(collected.keys()).chain(trials.keys()).cloned().collect();
        let mut stored = if skills.is_empty() { BySkill::new() } else { stored_reports(earlier, &skills)? };
        let mut all = Reconciled::default();
        for skill in &skills {
            let take = |map: &mut BySkill| map.remove(skill).unwrap_or_default();
            let mut means = Vec::new();
            take(&mut own).into_iter().for_each(|report| all.add_means(&mut means, report));
            let own_count = means.len();
            for report in take(&mut collected) {
                if !all.drop_if_stale(&mut means[..own_count], &report, observer) {
                    all.add_means(&mut means, report);
                }
            }
            all.add_skill(means, take(&mut trials), take(&mut stored));
        }
        Ok(all)
    }
}

fn stored_reports(earlier: Earlier, skills: &BTreeSet<String>) -> Result<BySkill> {
    let is_report =
        |id: &str| id.split_once('-').is_some_and(|(form, _)| [FORM, evaluator::FORM].contains(&form));
    let mut evaluations: BTreeMap<_, Evaluation> = BTreeMap::new();
    for row in earlier(&|row| is_report(&row.evaluation_id) && skills.contains(&row.skill))? {
        evaluations.entry((row.evaluation_id.clone(), row.skill.clone())).or_default().push(row);
    }
    Ok(by_skill(evaluations.into_values()))
}

impl Reconciled {
    fn add_means(&mut self, means: &mut Vec<Evaluation>, report: Evaluation) {
        match means.iter_mut().find(|known| known[0].evaluation_id == report[0].evaluation_id) {
            Some(known) => {
                fill_gaps(known, &report);
                self.duplicate_rows += report.len() as u64;
            }
            None => means.push(report),
        }
    }

    /// Drops a registry's copy that has the date of a skill's own report but other figures.
    fn drop_if_stale(&mut self, own: &mut [Evaluation], copy: &Evaluation, observer: &dyn Observer) -> bool {
        let is_exact = own.iter().any(|report| report[0].evaluation_id == copy[0].evaluation_id);
        let same_day = own.iter_mut().find(|report| on_same_day(&report[0], &copy[0]) != Some(false));
        let Some(report) = same_day.filter(|_| !is_exact) else { return false };
        let [kept, dropped] = [&report[0], &copy[0]].map(|row| row.origin.clone().unwrap_or_default());
        observer.warn(&format!("{dropped} disagrees with {kept} about one evaluation; the latter is used"));
        fill_gaps(report, copy);
        self.duplicate_rows += copy.len() as u64;
        true
    }

    fn add_skill(
        &mut self,
        mut means: Vec<Evaluation>,
        mut trials: Vec<Evaluation>,
        stored: Vec<Evaluation>,
    ) {
        let (stored_means, stored_trials): (Vec<_>, Vec<_>) =
            stored.into_iter().partition(|rows| rows[0].granularity == Granularity::Aggregate);
        self.superseded.extend(means.iter().chain(&trials).map(|rows| rows[0].evaluation_id.clone()));
        for old in stored_means.iter().chain(&stored_trials) {
            let same = means
                .iter_mut()
                .chain(&mut trials)
                .filter(|new| new[0].evaluation_id == old[0].evaluation_id);
            same.for_each(|new| fill_gaps(new, old));
        }
        for old in stored_trials {
            let is_new = trials.iter().any(|new| new[0].evaluation_id == old[0].evaluation_id);
            if !is_new && means.iter().any(|report| is_summary_of(report, &old)) {
                trials.push(old);
            }
        }
        // The stored form of a report goes too; what is left of it is imported anew.
        for mut report in stored_means {
            let id = report[0].evaluation_id.clone();
            if give_way(&mut report, &mut trials) > 0 {
                if !means.iter().any(|new| new[0].evaluation_id == id) {
                    self.evaluations.push(report);
                }
                self.superseded.insert(id);
            }
        }
        for mut report in means {
            self.duplicate_rows += give_way(&mut report, &mut trials);
            self.evaluations.push(report);
        }
        self.evaluations.extend(trials);
    }
}

/// Removes the rows of means whose trials are at hand, and counts them.
fn give_way(report: &mut Evaluation, trials: &mut [Evaluation]) -> u64 {
    let before = report.len();
    for of_agent in trials {
        if is_summary_of(report, of_agent) {
            fill_gaps(of_agent, report);
            report.retain(|row| row.agent != of_agent[0].agent);
        }
    }
    (before - report.len()) as u64
}

/// Copies what only the other form of an evaluation knows.
fn fill_gaps(rows: &mut [ScoreRow], other: &[ScoreRow]) {
    let known: HashMap<_, &ScoreRow> = other.iter().map(|row| ((&row.agent, &row.dimension), row)).collect();
    for row in rows {
        row.component = row.component.take().or_else(|| other.first()?.component.clone());
        row.skill_id = row.skill_id.take().or_else(|| other.first()?.skill_id.clone());
        let twin = known
            .get(&(&row.agent, &row.dimension))
            .map(|twin| (twin.model.clone(), twin.n_cases, twin.evaluated_at));
        if let Some((model, n_cases, evaluated_at)) =
            twin.filter(|_| row.granularity == Granularity::Aggregate)
        {
            row.model = row.model.take().or(model);
            row.n_cases = row.n_cases.or(n_cases);
            row.evaluated_at = row.evaluated_at.or(evaluated_at);
        }
    }
}

/// `None` if either has no date.
fn on_same_day(a: &ScoreRow, b: &ScoreRow) -> Option<bool> {
    let day = |row: &ScoreRow| row.evaluated_at.map(|time| time.as_second().div_euclid(86_400));
    Some(day(a)? == day(b)?)
}

/// Whether a report's rows for one agent are the means of these trials: by date, or by figures.
fn is_summary_of(report: &[ScoreRow], trials: &[ScoreRow]) -> bool {
    let rows: Vec<&ScoreRow> = report.iter().filter(|row| row.agent == trials[0].agent).collect();
    let agrees = |row: &&ScoreRow| {
        let arm_agrees = |arm: fn(&ScoreRow) -> Option<f64>| {
            let scores = trials.iter().filter(|trial| trial.dimension == row.dimension).filter_map(arm);
            let (sum, count) = scores.fold((0.0, 0.0), |(sum, count), score| (sum + score, count + 1.0));
            arm(row).is_none_or(|published| (sum / count - published).abs() <= ROUNDING)
        };
        arm_agrees(|row| row.baseline) && arm_agrees(|row| row.with_skill)
    };
    rows.first().is_some_and(|first| on_same_day(first, &trials[0]) == Some(true) || rows.iter().all(agrees))
}
