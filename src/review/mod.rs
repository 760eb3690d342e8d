//! A model's second opinion on skills: which to ask about, what to show, and which replies count.

mod answer;
mod batch;
mod journal;
mod lines;
mod live;
mod pages;
mod parts;
mod plan;
mod prompt;
mod queue;
mod session;

pub use batch::{export, import};
pub use live::{Live, ask, estimate};
pub use session::{Reviewer, Session, Summary};
