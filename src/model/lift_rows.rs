//! The tables under `lift/`.

use jiff::Timestamp;

use super::{labels, row};

labels! {
    #[derive(Default)]
    pub enum Granularity {
        /// One attempt at one case.
        #[default]
        Trial = "trial",
        /// A mean over cases that the source does not list.
        Aggregate = "aggregate",
    }
}

labels! {
    #[derive(Default)]
    pub enum Decision {
        Helps = "helps",
        Harms = "harms",
        NoClearEffect = "no_clear_effect",
        #[default]
        TooLittleEvidence = "too_little_evidence",
    }
}

labels! {
    /// Whether a stored score counts.
    pub enum Standing {
        Counted = "counted",
        /// Another file holds the same observation, and it is counted there.
        Repeat = "repeat",
        /// Its file has since said otherwise.
        Superseded = "superseded",
    }
}

labels! {
    /// Which version of a skill some scores are of.
    pub enum Version {
        /// The one in the latest run.
        Current = "current",
        /// No scores are of the current one, and these are the newest.
        LatestEvaluated = "latest_evaluated",
        Other = "other",
    }
}

impl Decision {
    /// `no clear effect`.
    pub fn in_words(self) -> String {
        self.as_str().replace('_', " ")
    }
}

row! {
    #[derive(Default)]
    pub struct ScoreRow in "scores" {
        evaluation_id: String,
        granularity: Granularity,
        skill: String,
        skill_id: Option<String>,
        skill_digest: Option<String>,
        component: Option<String>,
        agent: Option<String>,
        model: Option<String>,
        dimension: String,
        case_id: Option<String>,
        attempt: Option<i64>,
        n_cases: Option<i64>,
        /// 0 to 100.
        baseline: Option<f64>,
        /// 0 to 100.
        with_skill: Option<f64>,
        baseline_tokens: Option<i64>,
        with_skill_tokens: Option<i64>,
        baseline_seconds: Option<f64>,
        with_skill_seconds: Option<f64>,
        evaluated_at: Option<Timestamp>,
        origin: Option<String>,
        /// Null until the row is in a store.
        standing: Option<Standing>,
    }
}

impl ScoreRow {
    /// As `clone_from` would, were it derived field by field: texts keep their memory.
    pub fn copy_from(&mut self, other: &Self) {
        fn reused<T: Clone + Default>(own: &mut T, other: &T) -> T {
            own.clone_from(other);
            std::mem::take(own)
        }
        *self = Self {
            evaluation_id: reused(&mut self.evaluation_id, &other.evaluation_id),
            skill: reused(&mut self.skill, &other.skill),
            skill_id: reused(&mut self.skill_id, &other.skill_id),
            skill_digest: reused(&mut self.skill_digest, &other.skill_digest),
            component: reused(&mut self.component, &other.component),
            agent: reused(&mut self.agent, &other.agent),
            model: reused(&mut self.model, &other.model),
            dimension: reused(&mut self.dimension, &other.dimension),
            case_id: reused(&mut self.case_id, &other.case_id),
            origin: reused(&mut self.origin, &other.origin),
            ..*other
        };
    }
}

row! {
    #[derive(Default)]
    pub struct LiftRow in "lift" {
        skill: Option<String>,
        component: Option<String>,
        agent: Option<String>,
        model: Option<String>,
        dimension: String,
        /// Pairs: a case under one agent and model, or a row of means.
        n: i64,
        n_clusters: i64,
        cluster_by: String,
        baseline: Option<f64>,
        with_skill: Option<f64>,
        lift: Option<f64>,
        std_error: Option<f64>,
        ci_low: Option<f64>,
        ci_high: Option<f64>,
        confidence_level: f64,
        method: String,
        decision: Decision,
        reason: Option<String>,
        skill_id: Option<String>,
        /// Score rows left out because their case has no score in one arm.
        n_unpaired: i64,
        /// Distinct cases; for rows of means, as many as the source says it ran.
        n_cases: Option<i64>,
        degrees_of_freedom: Option<f64>,
        p_value: Option<f64>,
        /// The p-value adjusted for the false-discovery rate among this dimension's groups.
        q_value: Option<f64>,
        /// Whether `q_value` is low enough for `decision` to claim an effect.
        discovery: Option<bool>,
        shrunk_lift: Option<f64>,
        /// By `shrunk_lift` within the dimension, from 1.
        rank: Option<i64>,
        /// The largest fall of any one pair, in points. Null if none fell.
        worst_regression: Option<f64>,
        worst_case_id: Option<String>,
        pass_k: Option<i64>,
        baseline_pass_at_k: Option<f64>,
        with_skill_pass_at_k: Option<f64>,
        tokens_change: Option<f64>,
        seconds_change: Option<f64>,
        /// How many more cases would probably settle the decision.
        more_cases: Option<i64>,
        /// The version that the row is about, if it is about one skill and the scores name one.
        skill_digest: Option<String>,
        version: Option<Version>,
    }
}
