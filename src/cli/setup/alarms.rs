//! The alarms and decisions of the store, for any command that shows or respects them.

use crate::cli::context::Context;
use crate::model::{Observer, Result};
use crate::store::Store;
use crate::triage::{KnownHosts, Queue, Rulings, catch_up};

pub fn known_hosts(context: &Context) -> Result<KnownHosts> {
    let mut known = KnownHosts::default();
    for source in &context.config.sources {
        known.set(&source.name, &source.known_hosts)?;
    }
    Ok(known)
}

/// Also gives whether it is up to date, which in a read-only store it may not be.
pub fn queue(context: &Context, store: &Store) -> Result<(Queue, bool)> {
    catch_up(store, None, &known_hosts(context)?).map(|queue| (queue, true)).or_else(|error| {
        let stored = Queue::read(store)?;
        context.console.warn(&format!("the alarms could not be brought up to date: {error}"));
        Ok((stored, false))
    })
}

pub fn rulings(context: &Context) -> Result<Rulings> {
    Rulings::latest(context.store_if_any()?.as_ref())
}
