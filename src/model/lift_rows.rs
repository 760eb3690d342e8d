//! The tables under `lift/`.

use jiff::Timestamp;

use super::{labels, row};

labels! {
    pub enum Granularity {
        Trial = "trial",
        Aggregate = "aggregate",
    }
}

row! {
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
    }
}

row! {
    pub struct LiftRow in "lift" {
        skill: Option<String>,
        component: Option<String>,
        agent: Option<String>,
        model: Option<String>,
        dimension: String,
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
        decision: String,
        reason: Option<String>,
    }
}
