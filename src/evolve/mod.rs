//! Rewrites a skill from its failures, keeps a Pareto front, and proposes the best rewrite.

mod front;
mod gather;
mod history;
mod job;
mod proposal;
mod reflect;
mod search;
mod split;
mod state;

pub use gather::given_cases;
pub use history::past_requests;
pub use job::{Evolved, Job};
pub use search::Settings;
pub use state::Stop;
