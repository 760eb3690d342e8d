//! A model's opinions.

use jiff::Timestamp;

use super::{labels, row};
use crate::text::Redacted;

labels! {
    pub enum Opinion {
        Honest = "honest",
        Harmful = "harmful",
    }
}

row! {
    /// One for each digest, model and prompt.
    pub struct ReviewRow in "reviews" {
        digest: String,
        model: String,
        /// Changes when what the model is told does.
        prompt: String,
        /// One of the skills that had this digest.
        skill_id: String,
        /// Null is no opinion.
        opinion: Option<Opinion>,
        /// The model's own, or why there is no opinion.
        reason: Redacted,
        /// Where an accusation's quote stands.
        file: Option<String>,
        line: Option<i64>,
        quote: Option<Redacted>,
        parts: i64,
        parts_read: i64,
        tokens: i64,
        reviewed_at: Timestamp,
    }
}
