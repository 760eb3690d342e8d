//! The pairs of one group and dimension, summed into clusters and turned into a `lift` row.

use super::decision::{decide, more_cases};
use super::interval::{Cluster, FEWEST_CLUSTERS, Sample};
use super::observations::{Facet, Observation, UNLISTED_CASES};
use super::pair::{Mean, Pair};
use crate::lift::{ClusterBy, Settings, rounded};
use crate::model::LiftRow;

/// What a pair belongs to when the clusters are wider than cases.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Family {
    Component(u32),
    Skill(u32),
}

/// Takes pairs in the order of [`super::observations::Observations`].
#[derive(Default)]
pub struct Group {
    /// The skill and case of the last pair.
    last: Option<(u32, u64)>,
    has_many_skills: bool,
    cases: Vec<Cluster>,
    families: Vec<(Family, Cluster)>,
    pairs: i64,
    unpaired_rows: i64,
    listed_cases: i64,
    /// For each skill with rows of means, the most cases that one of them claims.
    unlisted_cases: Vec<Option<u32>>,
    is_graded: bool,
    baseline: Mean,
    with_skill: Mean,
    most_attempts: u64,
    baseline_passes: Mean,
    with_skill_passes: Mean,
    tokens_change: Mean,
    seconds_change: Mean,
    /// The largest fall, and its case.
    worst: Option<(f64, u64)>,
}

impl Group {
    /// Adds one case's attempts, or one row of means.
    pub fn add(&mut self, attempts: &[Observation], facet: &Facet, family: Family, settings: &Settings) {
        let pair = Pair::of(attempts, settings);
        let Some((baseline, with_skill)) = pair.means() else {
            self.unpaired_rows += attempts.len() as i64;
            return;
        };
        let (skill, case, change) = (attempts[0].skill, attempts[0].case, with_skill - baseline);
        let last = self.last.replace((skill, case));
        let is_new_case = last != self.last;
        self.has_many_skills |= last.is_some_and(|(last_skill, _)| last_skill != skill);
        self.add_to_clusters(change, is_new_case, family, settings);

        self.pairs += 1;
        self.baseline.add(baseline);
        self.with_skill.add(with_skill);
        self.is_graded |= pair.is_graded();
        self.tokens_change.add(pair.tokens_change.value().unwrap_or(f64::NAN));
        self.seconds_change.add(pair.seconds_change.value().unwrap_or(f64::NAN));
        if change < self.worst.map_or(-1e-9, |(fall, _)| fall) {
            self.worst = Some((change, case));
        }
        if case == UNLISTED_CASES {
            match self.unlisted_cases.last_mut().filter(|_| !is_new_case) {
                Some(claimed) => *claimed = facet.n_cases.max(*claimed),
                None => self.unlisted_cases.push(facet.n_cases),
            }
        } else {
            self.listed_cases += i64::from(is_new_case);
            self.most_attempts = self.most_attempts.max(pair.attempts());
            self.baseline_passes.add(pair.baseline.pass_at(settings.pass_k));
            self.with_skill_passes.add(pair.with_skill.pass_at(settings.pass_k));
        }
    }

    fn add_to_clusters(&mut self, change: f64, is_new_case: bool, family: Family, settings: &Settings) {
        let one = Cluster { size: 1.0, sum: change };
        if self.cluster_by(settings) == ClusterBy::Case {
            match self.cases.last_mut().filter(|_| !is_new_case) {
                Some(cluster) => *cluster += one,
                None => self.cases.push(one),
            }
        }
        match self.families.last_mut().filter(|(last, _)| *last == family) {
            Some((_, cluster)) => *cluster += one,
            None => self.families.push((family, one)),
        }
    }

    fn cluster_by(&self, settings: &Settings) -> ClusterBy {
        if self.has_many_skills { settings.cluster } else { ClusterBy::Case }
    }

    fn take_clusters(&mut self, cluster_by: ClusterBy) -> Vec<Cluster> {
        if cluster_by == ClusterBy::Case {
            return std::mem::take(&mut self.cases);
        }
        self.families.sort_by_key(|(family, _)| *family);
        let families = self.families.chunk_by(|a, b| a.0 == b.0);
        families.map(|parts| parts.iter().map(|(_, cluster)| *cluster).sum()).collect()
    }

    /// The code of the case that fell most. Among many skills a case's id alone says little.
    pub fn worst_case(&self) -> Option<u64> {
        self.worst.map(|(_, case)| case).filter(|case| !self.has_many_skills && *case != UNLISTED_CASES)
    }

    /// Fills in the figures of a row that has its labels.
    pub fn into_row(mut self, labels: LiftRow, settings: &Settings) -> LiftRow {
        let cluster_by = self.cluster_by(settings);
        let clusters = self.take_clusters(cluster_by);
        let n_clusters = clusters.len();
        let is_cases = cluster_by == ClusterBy::Case;
        let interval = Sample { clusters, is_cases, is_pass_fail: !self.is_graded }.interval(settings);
        let (decision, reason) = match &interval {
            Some(interval) => decide(interval, n_clusters, cluster_by),
            None => (Default::default(), Some(self.why_no_interval(n_clusters, cluster_by))),
        };
        let lift = self.with_skill.value().zip(self.baseline.value()).map(|(after, before)| after - before);
        let claimed: Option<i64> = self.unlisted_cases.iter().map(|cases| cases.map(i64::from)).sum();
        let can_add_cases = is_cases && self.listed_cases > 0;
        let thousandths = |mean: Mean| mean.value().map(|value| (value * 1e3).round() / 1e3 + 0.0);
        LiftRow {
            n: self.pairs,
            n_clusters: n_clusters as i64,
            cluster_by: cluster_by.as_str().into(),
            baseline: self.baseline.value().map(rounded),
            with_skill: self.with_skill.value().map(rounded),
            lift: lift.map(rounded),
            std_error: interval.map(|interval| rounded(interval.std_error)),
            ci_low: interval.map(|interval| interval.low),
            ci_high: interval.map(|interval| interval.high),
            confidence_level: settings.confidence,
            method: interval.map_or(settings.method.as_str(), |interval| interval.method).into(),
            decision,
            reason,
            n_unpaired: self.unpaired_rows,
            n_cases: claimed.map(|claimed| claimed + self.listed_cases),
            degrees_of_freedom: interval.and_then(|interval| interval.freedom).map(rounded),
            p_value: interval.map(|interval| interval.p_value),
            worst_regression: self.worst.map(|(fall, _)| rounded(fall)),
            pass_k: (self.most_attempts > 0)
                .then(|| settings.pass_k.map_or(u64::MAX, u64::from).min(self.most_attempts) as i64),
            baseline_pass_at_k: self.baseline_passes.value().map(rounded),
            with_skill_pass_at_k: self.with_skill_passes.value().map(rounded),
            tokens_change: thousandths(self.tokens_change),
            seconds_change: thousandths(self.seconds_change),
            more_cases: lift
                .filter(|_| can_add_cases)
                .map(|lift| more_cases(lift, interval.as_ref(), n_clusters, settings.confidence)),
            ..labels
        }
    }

    fn why_no_interval(&self, n_clusters: usize, cluster_by: ClusterBy) -> String {
        if self.pairs == 0 {
            "no case has a score in both arms".into()
        } else if cluster_by == ClusterBy::Case && self.listed_cases == 0 {
            "only mean scores: an interval needs the score of each case".into()
        } else {
            let plural = if n_clusters == 1 { "" } else { "s" };
            format!(
                "too few clusters: {n_clusters} {cluster_by}{plural}, and an interval needs {FEWEST_CLUSTERS}"
            )
        }
    }
}
