//! Asks an endpoint, several requests at a time.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use foldhash::HashSet;

use super::answer::Answer;
use super::journal::Journal;
use super::plan::{Plan, Request};
use super::prompt::prompt_for;
use super::session::{Reviewer, Session, Summary};
use crate::model::{Observer, Opinion, Result};
use crate::net::HttpError;
use crate::net::chat::{Chat, Completion};
use crate::report::style::{counted, thousands};

/// After this many in a row the server is taken to be down. Each has had its retries.
const MOST_FAILURES: usize = 3;

pub struct Live<'a> {
    pub chat: &'a Chat,
    pub concurrency: usize,
    /// The limit on one request, with its retries.
    pub patience: Duration,
}

/// What `ask` would send. Nothing is.
pub fn estimate(session: &Session, reviewer: &Reviewer, budget: i64) -> Result<Summary> {
    let waiting = session.waiting(&reviewer.model).len();
    Ok(Summary { waiting, ..Plan::new(session, reviewer, budget)?.summary() })
}

pub fn ask(mut session: Session, reviewer: &Reviewer, budget: i64, live: &Live) -> Result<Summary> {
    let (plan, observer) = (Plan::new(&session, reviewer, budget)?, session.observer);
    let summary = plan.summary();
    let (requests, tokens) = (summary.requests as u64, thousands(summary.estimated_tokens as u64));
    observer.note(&format!("{} for {}, about {tokens} tokens", counted(requests, "request"), reviewer.model));
    observer.begin("reviewing", requests);
    let progress = Mutex::new(Progress {
        plan: &plan,
        journal: &mut session.journal,
        observer,
        next: 0,
        budget_left: budget,
        accused: HashSet::default(),
        failures: 0,
        summary,
    });
    let lock = || -> MutexGuard<_> { progress.lock().unwrap_or_else(PoisonError::into_inner) };
    let work = || loop {
        let Some(request) = lock().take() else { return Ok(()) };
        let deadline = Instant::now() + live.patience;
        let reply = live.chat.send(&reviewer.model, &prompt_for(&request.part), deadline);
        lock().record(request, reply)?;
    };
    let outcome: Result<()> = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..live.concurrency).map(|_| scope.spawn(work)).collect();
        workers
            .into_iter()
            .try_for_each(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    observer.end();
    let summary = std::mem::take(&mut lock().summary);
    outcome?;
    session.finish(&plan.subjects, &reviewer.model, summary)
}

struct Progress<'a> {
    plan: &'a Plan,
    journal: &'a mut Journal,
    observer: &'a dyn Observer,
    next: usize,
    /// Less what the server has counted, and the estimates of the requests that are out.
    budget_left: i64,
    /// Their other parts need not be read.
    accused: HashSet<usize>,
    /// In a row.
    failures: usize,
    summary: Summary,
}

impl<'a> Progress<'a> {
    fn take(&mut self) -> Option<&'a Request> {
        while self.failures < MOST_FAILURES {
            let request = self.plan.requests.get(self.next)?;
            self.next += 1;
            if !self.accused.contains(&request.subject) && request.tokens <= self.budget_left {
                self.budget_left -= request.tokens;
                return Some(request);
            }
            self.observer.advance(1);
        }
        None
    }

    fn record(&mut self, request: &Request, reply: Result<Option<Completion>, HttpError>) -> Result<()> {
        self.observer.advance(1);
        let answer = match reply {
            Ok(Some(completion)) => Answer::of(&completion, &request.part),
            Ok(None) => Answer::none("the reply is not a chat completion", request.tokens),
            // The server is up, and will not take this text: too long for it, or filtered.
            Err(error) if matches!(error.status(), Some(400 | 413 | 422)) => {
                Answer::none(&format!("the server refused it: {}", error.failure), 0)
            }
            Err(error) => {
                if self.summary.failed_requests == 0 {
                    self.observer.warn(&error.to_string());
                }
                self.summary.failed_requests += 1;
                self.failures += 1;
                self.budget_left += request.tokens;
                return Ok(());
            }
        };
        self.failures = 0;
        self.budget_left = (self.budget_left + request.tokens).saturating_sub(answer.tokens);
        self.summary.tokens = self.summary.tokens.saturating_add(answer.tokens);
        self.summary.unusable_replies += usize::from(answer.opinion.is_none());
        self.accused.extend((answer.opinion == Some(Opinion::Harmful)).then_some(request.subject));
        let (digest, key) = self.plan.key_of(request);
        self.journal.record(digest, key, answer)
    }
}
