//! Which parts to ask about, within a budget.

use super::parts::Part;
use super::prompt::tokens_for;
use super::session::{Reviewer, Session, Subject, Summary};
use crate::model::{Opinion, Result};

/// While others wait, one skill gets at most this fraction of the budget, so a huge one starves nobody.
const SHARES: i64 = 4;

pub struct Request {
    /// Its place in [`Plan::subjects`].
    pub subject: usize,
    pub part: Part,
    pub tokens: i64,
}

#[derive(Default)]
pub struct Plan {
    pub subjects: Vec<Subject>,
    pub requests: Vec<Request>,
    tokens: i64,
}

impl Plan {
    pub fn new(session: &Session, reviewer: &Reviewer, budget: i64) -> Result<Self> {
        let (mut plan, mut deferred, mut deferred_tokens) = (Self::default(), Vec::new(), 0);
        let mut has_room = true;
        session.prepare(&session.waiting(&reviewer.model), reviewer, |subject, mut parts| {
            let said = |key: &String| session.journal.get(&subject.digest, key)?.opinion;
            let is_accused = subject.keys.iter().any(|key| said(key) == Some(Opinion::Harmful));
            parts.retain(|part| !is_accused && said(&subject.keys[part.number - 1]).is_none());
            let before = plan.tokens;
            for part in parts {
                let request = Request { subject: plan.subjects.len(), tokens: tokens_for(&part), part };
                if plan.tokens - before <= budget / SHARES {
                    has_room = has_room && plan.add(request, budget);
                } else if deferred_tokens < budget {
                    deferred_tokens += request.tokens;
                    deferred.push(request);
                }
            }
            plan.subjects.push(subject);
            has_room
        })?;
        for request in deferred {
            plan.add(request, budget);
        }
        if !has_room && plan.requests.is_empty() {
            session
                .observer
                .warn(&format!("the budget of {budget} tokens is too small for the next request"));
        }
        Ok(plan)
    }

    /// False if it does not fit.
    fn add(&mut self, request: Request, budget: i64) -> bool {
        let fits = request.tokens <= budget - self.tokens;
        if fits {
            self.tokens += request.tokens;
            self.requests.push(request);
        }
        fits
    }

    pub fn key_of(&self, request: &Request) -> (&str, &str) {
        let subject = &self.subjects[request.subject];
        (&subject.digest, &subject.keys[request.part.number - 1])
    }

    pub fn summary(&self) -> Summary {
        let estimated_tokens = self.requests.iter().map(|request| request.tokens).sum();
        Summary { requests: self.requests.len(), estimated_tokens, ..Summary::default() }
    }
}
