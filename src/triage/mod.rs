//! Alarms that stay open, and the decisions that close them.

mod decide;
mod follow;
mod hosts;
mod ledger;
mod marks;
mod queue;
mod raise;
mod rulings;
mod subject;
mod update;
mod watch;
mod webhook;

pub use decide::{Order, decide};
pub use hosts::KnownHosts;
pub use queue::Queue;
pub use rulings::Rulings;
pub use update::catch_up;
pub use watch::Watch;
pub use webhook::{Webhook, WebhookFormat};
