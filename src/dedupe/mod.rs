//! Which skills are duplicates of which.

mod additions;
mod addresses;
mod campaigns;
mod clusters;
mod explain;
mod families;
mod groups;
mod links;
mod lookalike;
mod nearest;
mod pairs;
mod party;
mod pipeline;
mod precedence;
mod repetition;
mod share;
mod signs;
mod stopwatch;
mod subject;
mod tampering;

pub use addresses::{is_shared, site_of};
pub use explain::{Registry, explain};
pub use nearest::{Nearest, nearest};
pub use party::Party;
pub use pipeline::run;
pub use repetition::{Repetition, repetitions};
pub use share::run_share;

use crate::model::{DuplicateKind, OverlapIndex};

#[derive(Debug, Clone, Copy)]
pub struct Settings {
    pub thresholds: Thresholds,
    pub index: OverlapIndex,
}

/// Each is in (0, 1].
#[derive(Debug, Clone, Copy)]
pub struct Thresholds {
    pub copy: f64,
    pub overlap: f64,
}

impl Thresholds {
    fn kind(
        self,
        is_identical: bool,
        body_similarity: f64,
        are_kin: bool,
        cosine: Option<f64>,
    ) -> Option<DuplicateKind> {
        if is_identical {
            Some(DuplicateKind::Identical)
        } else if body_similarity >= self.copy {
            Some(DuplicateKind::Copy)
        } else if cosine >= Some(self.overlap) {
            Some(DuplicateKind::Overlap)
        } else {
            are_kin.then_some(DuplicateKind::Derived)
        }
    }
}
