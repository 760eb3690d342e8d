//! Opens the indexes that answer a query. The run's rows are read only if one of them is stale.

use std::cell::OnceCell;

use super::meaning::{Pending, stamp_for_query};
use super::{Corpus, Embedder, Keywords, Kin, Roster, number_distinct};
use crate::model::{Error, Observer, Result};
use crate::store::{Run, Store};

pub struct Lookup<'a> {
    store: &'a Store,
    run: Run,
    observer: &'a dyn Observer,
    corpus: OnceCell<Result<Corpus>>,
}

impl<'a> Lookup<'a> {
    /// Of the latest run.
    pub fn new(store: &'a Store, observer: &'a dyn Observer) -> Result<Self> {
        Ok(Self { store, run: store.require_latest()?, observer, corpus: OnceCell::new() })
    }

    fn corpus(&self) -> Result<&Corpus> {
        self.corpus.get_or_init(|| Corpus::of(self.store, self.run.clone())).as_ref().map_err(Error::clone)
    }

    pub fn keywords(&self) -> Result<Keywords> {
        let update = || Keywords::open(self.store, self.corpus()?, self.observer);
        Keywords::current(self.store, &self.run).map_or_else(update, Ok)
    }

    /// Before `dedupe` has found the copies, each distinct SKILL.md stands for itself.
    pub fn kin(&self) -> Result<Kin> {
        let update = || {
            let corpus = self.corpus()?;
            let (_, firsts) = number_distinct(corpus.skills.iter().map(|skill| &skill.skill_md_digest));
            Kin::update(self.store, corpus, &firsts, self.observer)
        };
        Kin::current(self.store, &self.run, self.observer).map_or_else(update, Ok)
    }

    pub fn roster(&self) -> Result<Roster> {
        let build = || Roster::build(self.store, self.corpus()?, None);
        Roster::current(self.store, &self.run, None, self.observer).map_or_else(build, Ok)
    }

    /// It fails if more than `most_to_embed` descriptions have no vector yet.
    pub fn roster_with_vectors(&self, embedder: &Embedder, most_to_embed: usize) -> Result<Roster> {
        let model = stamp_for_query(self.store, embedder)?.id;
        let kept = Roster::current(self.store, &self.run, Some(&model), self.observer);
        if let Some(roster) = kept.filter(Roster::has_vectors) {
            return Ok(roster);
        }
        let pending = Pending::for_query(self.store, self.corpus()?, embedder)?;
        if pending.missing() > most_to_embed {
            return Err(Error::unfinished(
                "many descriptions have no vector yet. `catalog dedupe` makes them",
            ));
        }
        Roster::build(self.store, self.corpus()?, Some(&pending.finish(self.observer)?))
    }
}
