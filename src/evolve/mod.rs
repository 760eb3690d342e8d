//! Rewrites a skill from its failures, keeps a Pareto front, and proposes the best rewrite.

mod front;
mod gather;
mod history;
mod proposal;
mod reflect;
mod search;
mod split;
mod state;

pub use gather::gather_cases;
pub use history::past_requests;
pub use proposal::Proposal;
pub use search::{Search, Settings};
pub use split::Split;
pub use state::{State, Stop};
