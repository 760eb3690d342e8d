//! Collects one text's hits, thins them out, and turns them into drafts with redacted excerpts.

use std::cmp::Reverse;
use std::ops::Range;

use foldhash::HashMap;

use super::document::Document;
use super::file_report::{Context, Draft, safe_message};
use crate::facts::Doubt;
use crate::model::{Confidence, Severity};
use crate::rules::{RuleId, RuleSet};
use crate::text::{Redacted, line_around};

/// For one rule at one severity in one file.
const MOST_SERIOUS_FINDINGS: usize = 200;
const MOST_MINOR_FINDINGS: usize = 10;
const EXCERPT_CHARACTERS: usize = 240;
/// How much of a long line to show before the hit.
const LEAD_BYTES: usize = 100;
/// How much text the redactor sees after the hit's start, so that it sees secrets whole.
const REDACTED_BYTES: usize = 1200;

#[derive(Debug, Clone)]
pub struct Hit {
    pub rule: RuleId,
    pub span: Range<usize>,
    pub severity: Severity,
    pub doubt: Option<Doubt>,
    pub message: Option<String>,
    pub host: Option<String>,
    /// Shown in place of the line, for text that was concealed.
    pub excerpt: Option<(Redacted, u32)>,
}

impl Hit {
    pub fn new(rule: RuleId, severity: Severity, span: Range<usize>) -> Self {
        Self { rule, span, severity, doubt: None, message: None, host: None, excerpt: None }
    }

    pub fn saying(&mut self, message: impl Into<String>) -> &mut Self {
        self.message = Some(message.into());
        self
    }

    pub fn confidence(&self) -> Confidence {
        self.doubt.map_or(Confidence::High, |(confidence, _)| confidence)
    }

    pub fn doubted(&mut self, doubt: Option<Doubt>) -> &mut Self {
        if let Some((confidence, _)) = doubt.filter(|_| self.doubt.is_none()) {
            (self.doubt, self.severity) = (doubt, self.severity.at(confidence));
        }
        self
    }
}

pub struct Hits<'a> {
    rules: &'a RuleSet,
    pub all: Vec<Hit>,
    /// Secrets and personal data, which no excerpt may show.
    pub masks: Vec<Range<usize>>,
}

impl<'a> Hits<'a> {
    pub fn new(rules: &'a RuleSet) -> Self {
        Self { rules, all: Vec::new(), masks: Vec::new() }
    }

    pub fn raise(&mut self, name: &str, span: Range<usize>) -> &mut Hit {
        self.add(self.rules.id(name), span)
    }

    pub fn add(&mut self, rule: RuleId, span: Range<usize>) -> &mut Hit {
        self.all.push_mut(Hit::new(rule, self.rules.get(rule).severity, span))
    }

    pub fn into_drafts(mut self, document: &Document) -> Vec<Draft> {
        self.masks.sort_by_key(|span| span.start);
        let mut hits = std::mem::take(&mut self.all);
        hits.sort_by_key(|hit| hit.span.start);
        let mut placed: Vec<_> =
            hits.into_iter().map(|hit| (document.locator.line_and_column(hit.span.start), hit)).collect();
        placed.sort_by(|(at, a), (other_at, b)| {
            (at.0, a.rule, &a.host, Reverse(a.severity)).cmp(&(
                other_at.0,
                b.rule,
                &b.host,
                Reverse(b.severity),
            ))
        });
        placed.dedup_by(|(at, a), (other_at, b)| (at.0, a.rule, &a.host) == (other_at.0, b.rule, &b.host));

        let mut drafts: Vec<Draft> = Vec::new();
        let mut counts: HashMap<(RuleId, Severity), (usize, usize)> = HashMap::default();
        for line in placed.chunk_by(|(at, _), (other_at, _)| at.0 == other_at.0) {
            for (at, hit) in line.iter().filter(|(_, hit)| !self.is_replaced(hit, line)) {
                let (count, last) = counts.entry((hit.rule, hit.severity)).or_default();
                *count += 1;
                if *count <= limit(hit.severity, hit.host.is_some()) {
                    *last = drafts.len();
                    drafts.push(self.draft(document, hit, *at));
                }
            }
        }
        for ((rule, severity), (count, last)) in counts {
            let draft = &mut drafts[last];
            if let left_out @ 1.. = count.saturating_sub(limit(severity, draft.host.is_some())) {
                let message = draft.message.as_deref().unwrap_or(&self.rules.get(rule).title);
                draft.message = Some(format!("{message}; {left_out} more in this file"));
            }
        }
        drafts
    }

    fn is_replaced(&self, hit: &Hit, line: &[((u32, u32), Hit)]) -> bool {
        let own = self.rules.get(hit.rule);
        // Only hits that name hosts can be many on a line, and those are never replaced.
        line.len() > 1
            && line.iter().take(64).any(|(_, other)| {
                let rule = self.rules.get(other.rule);
                let is_surer = own.is_guess && !rule.is_guess && rule.check() == own.check();
                other.severity >= hit.severity && (is_surer || rule.replaces.contains(&own.id))
            })
    }

    fn draft(&self, document: &Document, hit: &Hit, at: (u32, u32)) -> Draft {
        let mut draft = Draft {
            rule: hit.rule,
            severity: hit.severity,
            confidence: Confidence::High,
            message: hit.message.as_deref().map(safe_message),
            line_and_column: Some(at),
            excerpt: hit.excerpt.clone().or_else(|| Some(self.excerpt(document.text, &hit.span))),
            context: Some(match hit.doubt {
                Some(IN_A_COMMENT) => Context::Comment,
                _ => document.context(hit.span.start),
            }),
            host: hit.host.clone(),
        };
        if let Some((confidence, why)) = hit.doubt {
            draft.lower(confidence, self.rules, why);
        }
        draft
    }

    fn excerpt(&self, text: &str, span: &Range<usize>) -> (Redacted, u32) {
        let line = line_around(text, span.start);
        let mut start = text.ceil_char_boundary(line.start.max(span.start.saturating_sub(LEAD_BYTES)));
        if start > line.start {
            // Starting inside a word could show the tail of a secret without the head that marks it.
            start += text[start..span.start].find(' ').unwrap_or(span.start - start);
        }
        start = span.start - text[start..span.start].trim_start().len();
        let last_line = if span.end > line.end { line_around(text, span.end).end } else { line.end };
        let end = text.floor_char_boundary(last_line.min(span.start + REDACTED_BYTES));
        let shown = start..start + text[start..end].trim_end().len();
        let first = self.masks.partition_point(|masked| masked.start + REDACTED_BYTES * 2 < start);
        let masks = self.masks[first..].iter().take_while(|masked| masked.start < end).cloned();
        Redacted::excerpt(text, shown, span.start, masks, EXCERPT_CHARACTERS)
    }
}

pub const IN_A_COMMENT: Doubt = (Confidence::Low, "in a comment");

fn limit(severity: Severity, names_host: bool) -> usize {
    if severity >= Severity::High || names_host { MOST_SERIOUS_FINDINGS } else { MOST_MINOR_FINDINGS }
}
