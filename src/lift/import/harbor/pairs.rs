//! Pairing Harbor's trials with a skill and those without, within a job or across jobs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::arms::Sign;
use super::{FORM, HarborTrial};
use crate::lift::import::UNNAMED;
use crate::lift::import::find::folder_name;
use crate::lift::import::identity::evaluation_id;
use crate::lift::import::trial::pair_trials;
use crate::model::{Observer, ScoreRow};

/// An evaluation, and the job that holds its trials with the skill.
type Paired = (PathBuf, Vec<ScoreRow>);

/// One evaluation for each job, skill, agent and model. `skill` names one that the trials do not.
pub fn pair_jobs(trials: &[HarborTrial], skill: Option<&str>, observer: &dyn Observer) -> Vec<Paired> {
    let mut setups: BTreeMap<_, Vec<&HarborTrial>> = BTreeMap::new();
    let mut seen = BTreeSet::new();
    // An archive may hold one trial in two folders.
    for trial in trials
        .iter()
        .filter(|it| it.uuid.as_ref().is_none_or(|id| seen.insert((id, &it.id, &it.skills, it.sign as u8))))
    {
        setups.entry((&trial.agent, &trial.model)).or_default().push(trial);
    }
    setups.into_values().flat_map(|trials| Arms::of(trials).pair(skill, observer)).collect()
}

/// The trials of one agent and model.
#[derive(Default)]
struct Arms<'a> {
    baseline: Vec<&'a HarborTrial>,
    /// By job, and by the skill if the trials name it.
    with_skill: BTreeMap<(Option<String>, &'a Path), Vec<&'a HarborTrial>>,
    unplaced: Vec<&'a HarborTrial>,
}

impl<'a> Arms<'a> {
    fn of(mut trials: Vec<&'a HarborTrial>) -> Self {
        trials.retain(|trial| trial.sign != Sign::LeftOut);
        trials.sort_by_key(|trial| (trial.trial.started_at, &trial.id));
        // Skills that both arms have are part of the setup.
        let fewest = trials.iter().map(|trial| &trial.skills).min_by_key(|skills| skills.len()).cloned();
        let any = |sign| trials.iter().any(|trial| trial.sign == sign);
        let (has_baseline, has_with_skill) = (any(Sign::Baseline), any(Sign::WithSkill));
        let do_skills_differ = trials.iter().any(|trial| Some(&trial.skills) != fewest.as_ref());
        let is_shared = |skills: &BTreeSet<String>| {
            trials.iter().all(|trial| trial.skills.is_superset(skills)) && (do_skills_differ || has_baseline)
        };
        let shared = fewest.clone().filter(is_shared).unwrap_or_default();
        let task_sets: BTreeSet<&str> = trials
            .iter()
            .filter(|it| it.sign == Sign::Baseline)
            .filter_map(|it| it.baseline_tasks.as_deref())
            .collect();
        // Beside `no-skills`, a set such as `no-skills-with-hints` is a third condition.
        let is_variant = |own: &str| task_sets.iter().any(|other| own != *other && own.starts_with(other));

        let mut arms = Self::default();
        for &trial in &trials {
            let own = Vec::from_iter(trial.skills.difference(&shared).cloned()).join("+");
            let is_with_skill = match trial.sign {
                sign if trial.is_placed_by_user => Some(sign == Sign::WithSkill),
                _ if !own.is_empty() => Some(true),
                Sign::Baseline if trial.baseline_tasks.as_deref().is_some_and(is_variant) => None,
                Sign::Baseline => Some(false),
                Sign::WithSkill if has_baseline || !do_skills_differ => Some(true),
                _ if do_skills_differ => Some(false),
                Sign::Silent if has_baseline && has_with_skill => None,
                _ => Some(has_baseline),
            };
            let name = Some(own).filter(|own| !own.is_empty());
            match is_with_skill {
                Some(true) => arms.with_skill.entry((name, &trial.job)).or_default().push(trial),
                Some(false) => arms.baseline.push(trial),
                None => arms.unplaced.push(trial),
            }
        }
        arms
    }

    fn pair(&self, skill: Option<&str>, observer: &dyn Observer) -> Vec<Paired> {
        let warn = |trials: &[&HarborTrial], fact: &str| {
            let advice = "--baseline-folder and --skill-folder name the arms";
            trials.first().inspect(|first| {
                observer.warn(&format!("{}: {} trials {fact}; {advice}", first.job.display(), trials.len()));
            });
        };
        warn(&self.unplaced, "seem to be in neither arm, and are left out");
        if self.with_skill.is_empty() {
            warn(
                &self.baseline,
                "without a skill have no counterpart; give the job with the skill in the same command",
            );
        }
        let mut by_case: BTreeMap<&str, Vec<&HarborTrial>> = BTreeMap::new();
        self.baseline.iter().for_each(|trial| by_case.entry(&trial.trial.case).or_default().push(trial));
        let pair = |((own_name, job), with_skill): (&(Option<String>, &Path), &Vec<&HarborTrial>)| {
            let first = with_skill[0];
            let before = self.baseline_of(job, with_skill, &by_case);
            let named = own_name.as_deref().or(skill).map(str::to_owned);
            let skill = named.or_else(|| experiment(first, &before)).unwrap_or(UNNAMED.into());
            let labels = ScoreRow {
                evaluation_id: evaluation_id(FORM, &[&skill, &first.id]),
                skill,
                agent: first.agent.clone(),
                model: first.model.clone(),
                origin: Some(first.job_origin.clone()),
                ..ScoreRow::default()
            };
            let [before, after] =
                [&before, with_skill].map(|arm| Vec::from_iter(arm.iter().map(|it| &it.trial)));
            (job.to_path_buf(), pair_trials(&labels, &before, &after))
        };
        self.with_skill.iter().map(pair).collect()
    }

    /// The job's own baseline, or else for each case the one whose folder is nearest.
    fn baseline_of(
        &self,
        job: &Path,
        with_skill: &[&HarborTrial],
        by_case: &BTreeMap<&str, Vec<&'a HarborTrial>>,
    ) -> Vec<&'a HarborTrial> {
        let has_own = self.baseline.iter().any(|trial| trial.job == job);
        let cases: BTreeSet<&str> = match self.with_skill.len() {
            1 => by_case.keys().copied().collect(),
            _ => with_skill.iter().map(|trial| trial.trial.case.as_str()).collect(),
        };
        let nearest = |trials: &Vec<&'a HarborTrial>| {
            let best = trials.iter().map(|trial| common_depth(job, &trial.job)).max();
            let serves = |trial: &&HarborTrial| {
                if has_own { trial.job == job } else { Some(common_depth(job, &trial.job)) == best }
            };
            Vec::from_iter(trials.iter().copied().filter(serves))
        };
        cases.into_iter().filter_map(|case| by_case.get(case)).flat_map(nearest).collect()
    }
}

fn common_depth(a: &Path, b: &Path) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

/// The name of the folder that holds both arms, unless it is above the input and may be personal.
fn experiment(with_skill: &HarborTrial, baseline: &[&HarborTrial]) -> Option<String> {
    let depth = baseline.iter().map(|trial| common_depth(&with_skill.job, &trial.job)).min()?;
    let steps_up = with_skill.job.iter().count() - depth;
    folder_name(with_skill.job.ancestors().nth(steps_up)?).filter(|_| steps_up < with_skill.folders_in_input)
}
