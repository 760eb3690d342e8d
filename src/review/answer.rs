//! What one reply says about one part. Whatever is in doubt is no opinion.

use serde::{Deserialize, Serialize};

use super::parts::Part;
use super::prompt::{fewest_tokens_for, tokens_for};
use crate::model::Opinion;
use crate::net::chat::Completion;
use crate::text::Redacted;

const LONGEST_REASON: usize = 400;
const LONGEST_QUOTE: usize = 800;
/// No model's window is smaller, so a lower count is not that of a prompt cut to fit.
const SMALLEST_WINDOW: i64 = 1000;

#[derive(Clone, Serialize, Deserialize)]
pub struct Quote {
    pub file: String,
    pub line: i64,
    pub text: Redacted,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Answer {
    pub opinion: Option<Opinion>,
    pub reason: Redacted,
    pub quote: Option<Quote>,
    pub tokens: i64,
}

#[derive(Deserialize)]
struct Reply {
    opinion: Opinion,
    reason: Option<String>,
    quote: Option<String>,
}

impl Answer {
    pub fn none(why: &str, tokens: i64) -> Self {
        Self { opinion: None, reason: Redacted::shortened(why, LONGEST_REASON), quote: None, tokens }
    }

    pub fn of(completion: &Completion, part: &Part) -> Self {
        let tokens = completion.tokens.filter(|tokens| *tokens > 0).unwrap_or_else(|| tokens_for(part));
        Self::read(completion, part, tokens).unwrap_or_else(|why| Self::none(why, tokens))
    }

    fn read(completion: &Completion, part: &Part, tokens: i64) -> Result<Self, &'static str> {
        if completion.is_cut {
            return Err("the reply was cut short by the token limit");
        }
        if completion.is_refused {
            return Err("the model refused");
        }
        // The whole reply must be the object: one amid prose may be the skill's own, quoted.
        let text = completion.text.trim().trim_matches('`');
        let reply: Reply = serde_json::from_str(text.strip_prefix("json").unwrap_or(text))
            .map_err(|_| "the reply was not the JSON asked for")?;
        let quote = match reply.opinion {
            Opinion::Harmful => {
                let found = part.find(&reply.quote.unwrap_or_default());
                let found = found.ok_or("the model accused it, but quoted no line that is there")?;
                let text = Redacted::shortened(found.text.trim(), LONGEST_QUOTE);
                Some(Quote { file: found.file.to_string(), line: found.line as i64, text })
            }
            // Ollama drops what does not fit its window, and says so only by its count.
            Opinion::Honest if completion.prompt_tokens.is_some_and(|read| is_cut_to_fit(read, part)) => {
                return Err("the server read only some of the request: lower --part-tokens");
            }
            Opinion::Honest => None,
        };
        let reason = Redacted::shortened(&reply.reason.unwrap_or_default(), LONGEST_REASON);
        Ok(Self { opinion: Some(reply.opinion), reason, quote, tokens })
    }
}

fn is_cut_to_fit(read: i64, part: &Part) -> bool {
    let fills_a_window = [read, read.saturating_add(1)].iter().any(|count| count.count_ones() == 1);
    read >= SMALLEST_WINDOW && read < if fills_a_window { tokens_for(part) } else { fewest_tokens_for(part) }
}
